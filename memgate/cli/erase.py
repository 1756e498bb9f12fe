"""`erase`."""

import click

from memgate.cli.admin import project_option


@click.command()
@click.argument("kind", type=click.Choice(["memory", "trajectory", "skill", "rule"]))
@click.argument("id", metavar="ID_OR_NAME")
@project_option
@click.option("--yes", is_flag=True, help="Do not ask first.")
def erase(kind: str, id: str, slug: str, yes: bool) -> None:
    """Remove an item's text from every table, for good.

    It reaches private items too, and prints none of their words.
    """
    from memgate.runtime.startup import installation

    with installation():
        from django.utils.module_loading import import_string

        from memgate.core.access import Actor
        from memgate.core.actions import find_project

        actor = Actor.system(find_project(slug))
        erased = import_string(f"review.erasure.actions.{'erase' if yes else 'preview'}")(actor, kind, id)
        for each in erased.affected:
            click.echo(f"{each.kind} {each.id}: {each.effect.replace('_', ' ')}")
        click.echo(f"Transcript steps blanked: {erased.steps}")
        if not yes:
            click.confirm("Erase as shown? This cannot be undone.", abort=True)
            import_string("review.erasure.actions.erase")(actor, kind, id)
        click.echo(f"The {kind} is erased. Backups and clients' copies still hold it.")
