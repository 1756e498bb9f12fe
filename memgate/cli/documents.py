"""`brief` and `export`."""

import time
from dataclasses import asdict
from pathlib import Path
from urllib.parse import quote

import click

from memgate.checks.portable.plurals import counted
from memgate.cli.memory import session_option
from memgate.cli.output import json_option, print_json, say
from memgate.client import Client
from memgate.errors import Invalid


@click.command(short_help="Browse approved memories by topic.")
@click.argument("topic", default="")
@click.option("--page", type=click.IntRange(min=1), help="A further page of a long topic.")
@session_option
@json_option
def brief(topic: str, page: int | None, session: str | None, as_json: bool) -> None:
    """Print the project brief, or that of a TOPIC which it lists. A memory's id gives its evidence."""
    with Client() as client:
        if topic.startswith("mem_"):
            reply = client.get(f"/briefs/evidence/{quote(topic, safe='')}")
        else:
            reply = client.get("/briefs", topic=topic, page=page, session=session)
    return print_json(reply) if as_json else say(reply["text"])


@click.command(short_help="Write approved knowledge as Markdown, or as a pull request.")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--private", is_flag=True, help="Add your private, restricted and sensitive items.")
@click.option("--agents-md", is_flag=True, help="Start a block of memories in the repository's AGENTS.md.")
@click.option("--budget", type=click.IntRange(min=100), help="The block's size in tokens (at first 1000).")
@click.option("--pull-request", is_flag=True, help="Open or update a pull request, in place of DIR.")
@click.option("--base", default="", metavar="BRANCH", help="Its base (default: the remote's default branch).")
@click.option("--remote", default="", metavar="NAME", help="Its remote (default: upstream, or origin).")
@click.option("--dry-run", is_flag=True, help="Print its description and diff, and send nothing.")
@json_option
def export(
    folder: Path | None,
    private: bool,
    agents_md: bool,
    budget: int | None,
    pull_request: bool,
    base: str,
    remote: str,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Write the project's memories, skills and rules to DIR as Markdown.

    Edit the files, and `memgate import DIR` turns each change into a proposal. Once AGENTS.md has the
    block, every export into that repository keeps it up to date.

    With --pull-request, propose the standing lessons, those for some paths, the skill lock and the rules to
    this repository, through gh or glab. Your working tree is not touched.
    """
    if pull_request:
        if folder or private or agents_md or budget:
            raise click.UsageError("--pull-request takes no DIR, --private, --agents-md or --budget.")
        return _export_pull_request(base, remote, dry_run, as_json)
    if base or remote or dry_run:
        raise click.UsageError("--base, --remote and --dry-run go with --pull-request.")
    if not folder:
        raise click.UsageError("Give DIR, or --pull-request.")

    from memgate.client.markdown_copy import block
    from memgate.client.markdown_copy.folder import export as export_folder

    place = folder.resolve()
    root = next((above for above in [place, *place.parents] if (above / ".git").exists()), Path.cwd())
    try:
        with Client() as client:
            result = export_folder(client, folder, private=private)
            updated = block.update(
                client, root / "AGENTS.md", budget=budget, create=agents_md or bool(budget)
            )
    except OSError as error:
        raise Invalid(f"{error.filename or folder} cannot be written: {error.strerror}.") from None
    if as_json:
        return print_json(asdict(result) | {"agents_md_updated": updated})
    for path in result.kept:
        say(f"Kept your edit of {path}. Propose it with `memgate import {folder}`.")
    for path in result.set_aside:
        say(f"The export replaced a file that you had edited. Your version is now {folder / path}.")
    if updated:
        say(f"Updated the block in {root / 'AGENTS.md'}.")
    return say(f"{folder}: {len(result.written)} written, {len(result.removed)} removed.")


def _export_pull_request(base: str, remote: str, dry_run: bool, as_json: bool) -> None:
    from memgate.client.forge import Forge
    from memgate.client.pull_request.publishing import Publication

    def wait(seconds: float) -> None:
        click.echo(f"Waiting {seconds:.0f} s for {forge.host}'s rate limit.", err=True)
        time.sleep(seconds)

    forge = Forge.around(Path.cwd(), remote)
    forge.wait = wait
    with Client() as client:
        result = Publication(client, forge, Path.cwd(), base).run(dry_run=dry_run)
    if as_json:
        return print_json(asdict(result))
    if dry_run:
        say("\n\n".join(filter(None, [result.description.replace("\u2060", ""), result.diff])))
    else:
        for note in result.notes:
            say(note.replace("\u2060", ""))
    changes = counted(len(result.changes), "change")
    outcomes = {
        "opened": f"{'Would open' if dry_run else 'Opened'} {result.url or 'a pull request'}: {changes}.",
        "updated": f"{'Would update' if dry_run else 'Updated'} {result.url}: {changes}.",
        "closed": f"{'Would close' if dry_run else 'Closed'} {result.url}: nothing is left to propose.",
        "unchanged": f"{result.url} is up to date.",
        "declined": f"{result.url} proposed the same, and was closed. Reopen it, or wait for a change.",
        "current": f"{result.base} is up to date.",
    }
    return say(outcomes[result.outcome])
