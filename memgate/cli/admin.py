"""`project`, `user` and `token`. They use the database directly, whether or not `serve` is running."""

import os
from datetime import UTC, datetime, timedelta

import click

from memgate.errors import NotFound

project_option = click.option("--project", "slug", required=True, help="The project's slug.")


def _open_installation() -> None:
    from memgate.runtime.startup import installation

    click.get_current_context().with_resource(installation())


def _link(path: str) -> str:
    from memgate.client.credentials import local_url

    return (os.environ.get("MEMGATE_PUBLIC_URL") or local_url()).rstrip("/") + path


@click.group()
def project() -> None:
    """Add projects."""


@project.command("add")
@click.argument("slug")
@click.option("--team", default="default", show_default=True, help="Its team, made if new.")
@click.option("--name", default="", help="The name that pages show.")
def add_project(slug: str, team: str, name: str) -> None:
    """Add a project."""
    _open_installation()
    from memgate.core import actions

    actions.add_project(slug, team=team, name=name)
    click.echo(f"Added the project {slug}.")


@click.group()
def user() -> None:
    """Add people, and make sign-in links."""


@user.command("add")
@click.argument("name")
@project_option
@click.option("--role", required=True, type=click.Choice(["viewer", "reviewer", "admin"]))
@click.option(
    "--on",
    type=click.Choice(["project", "team", "installation"]),
    default="project",
    show_default=True,
    help="Hold the role on the project, on its team, or everywhere.",
)
def add_user(name: str, slug: str, role: str, on: str) -> None:
    """Give a person a role, and print a one-time sign-in link."""
    _open_installation()
    from memgate.core import actions
    from memgate.core.access import Actor
    from memgate.core.models import Role

    added = actions.add_member(Actor.system(actions.find_project(slug)), name, Role(role), on=on)
    click.echo(_link(actions.make_sign_in_path(added)))


@user.command()
@click.argument("name")
def link(name: str) -> None:
    """Print a new one-time sign-in link."""
    _open_installation()
    from memgate.core import actions
    from memgate.core.models import User

    found = User.objects.filter(name=name).first()
    if not found:
        raise NotFound(f"There is no user '{name}'. Add one with `memgate user add`.")
    click.echo(_link(actions.make_sign_in_path(found)))


@click.group()
def token() -> None:
    """Add and revoke tokens."""


@token.command("add")
@click.argument("name")
@project_option
@click.option("--role", required=True, type=click.Choice(["agent", "reviewer"]))
@click.option("--owner", default="", help="The user it acts for. Default: a user NAME, made if new.")
@click.option("--days", type=click.IntRange(1, 36500), help="Expire after this many days.")
@click.option("--requests-per-minute", type=click.IntRange(1, 10**9), help="Default 12,000.")
@click.option("--pending-limit", type=click.IntRange(1, 10**9), help="Pending observations; default 200.")
def add_token(name: str, slug: str, role: str, owner: str, days: int | None, **limits: int | None) -> None:
    """Print a new token. It cannot be shown again."""
    _open_installation()
    from memgate.core import actions
    from memgate.core.access import Actor
    from memgate.core.models import Role

    actor = Actor.system(actions.find_project(slug))
    expires_at = datetime.now(UTC) + timedelta(days=days) if days else None
    given = {limit: value for limit, value in limits.items() if value}
    click.echo(actions.add_token(actor, name, Role(role), owner=owner, expires_at=expires_at, **given))


@token.command()
@click.argument("name")
@project_option
def revoke(name: str, slug: str) -> None:
    """Revoke the project's tokens of that name."""
    _open_installation()
    from memgate.core import actions
    from memgate.core.access import Actor

    click.echo(f"Revoked {actions.revoke_tokens(Actor.system(actions.find_project(slug)), name)}.")
