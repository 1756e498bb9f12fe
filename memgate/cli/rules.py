"""`rules export`, `rules report` and `rules drafts`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import click

from memgate.checks.portable.files import RULES_FILE, rules_in
from memgate.checks.portable.plurals import counted
from memgate.cli.output import json_option, print_json, say
from memgate.client import Client
from memgate.client.links import resolved_within_its_repository
from memgate.client.rules.checkout import installed, locate
from memgate.client.rules.reports import send_report
from memgate.errors import Invalid, MemgateError, NotFound

folder_argument = click.argument(
    "folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path)
)


@click.group()
def rules() -> None:
    """Export approved rules, report their hits, and try drafts."""


@rules.command()
@folder_argument
@click.option("--check", "only_check", is_flag=True, help="Write nothing; exit 1 if DIR is out of date.")
@json_option
def export(folder: Path | None, only_check: bool, as_json: bool) -> None:
    """Write the rules for hooks, linters and CI to DIR (default .memgate).

    Files of revoked rules are removed. Nothing else is touched.
    """
    from memgate.client.rules import folder as rules_folder

    root, folder = locate(folder and resolved_within_its_repository(folder))
    with Client() as client:
        files = rules_folder.placed(
            rules_folder.unpack(client.request("GET", "/rules/export").content), folder, root
        )
        exported = rules_in(json.loads(files[RULES_FILE]))
        try:
            changes = (rules_folder.compare if only_check else rules_folder.write)(files, folder)
        except OSError as error:
            raise Invalid(f"Cannot use {error.filename}: {error.strerror}.") from None
        if not only_check:
            try:
                send_report(client, folder, exported)
            except (MemgateError, OSError) as error:
                click.echo(f"Exported, but not reported: {error} Run `memgate rules report` later.", err=True)
    if as_json:
        names = [{key: rule[key] for key in ("name", "revision", "stage")} for rule in exported]
        print_json({"folder": str(folder), "rules": names, **asdict(changes)})
    elif only_check:
        for label, paths in zip(("missing", "differs", "left over"), asdict(changes).values(), strict=True):
            for path in paths:
                say(f"{label}: {path}")
    else:
        tally = ", ".join(f"{len(paths)} {verb}" for verb, paths in asdict(changes).items() if paths)
        say(f"{counted(len(exported), 'rule')} in {folder}: {f'files {tally}' if tally else 'no change'}.")
        if "README.md" in changes.added:
            say("Commit the folder. Its README.md says how to switch on the hook, the linters and CI.")
    if only_check and changes:
        click.echo(f"Error: {folder} is out of date. Run `memgate rules export` and commit it.", err=True)
        sys.exit(1)
    if only_check and not as_json:
        say(f"{folder} is up to date.")


@rules.command()
@folder_argument
@click.option("--false-hit", "wrong", metavar="RULE", help="This rule fired where it should not have.")
@click.option("--reason", help="With --false-hit: what it fired on, and why that was fine.")
@json_option
def report(folder: Path | None, wrong: str | None, reason: str | None, as_json: bool) -> None:
    """Send the hook's hits, and which rules are installed here, to the server."""
    if bool(wrong) != bool(reason):
        raise click.UsageError("--false-hit and --reason go together.")
    here = installed(folder)
    false_hits = [
        {"rule": wrong, "revision": rule["revision"], "reason": reason}
        for rule in here.rules
        if rule["name"] == wrong
    ]
    if wrong and not false_hits:
        raise NotFound(f"{here.folder} has no rule named {wrong}.")
    with Client() as client:
        sent = send_report(client, here.folder, here.rules, false_hits)
    if as_json:
        return print_json({**asdict(sent), "false_hits": len(false_hits)})
    if sent.unreadable:
        click.echo(
            f"Set aside {counted(sent.unreadable, 'damaged line')} in {here.folder}/local/unreadable.txt.",
            err=True,
        )
    false = ", a false hit" * len(false_hits)
    return say(
        f"Reported {counted(sent.hits, 'hit')}{false} and {counted(sent.installed, 'installed rule')}."
    )


@rules.command()
@click.option("--due", is_flag=True, help="Only those on which no checkout has reported for a day.")
@json_option
def drafts(due: bool, as_json: bool) -> None:
    """Run the pending drafts on this checkout, and report where they hit. No source is sent."""
    from memgate.client.citations import checkout_root
    from memgate.client.rules.drafts import connected_root, run

    with Client() as client:
        ran = run(client, connected_root(client) or checkout_root(Path.cwd()), every=not due)
    if as_json:
        return print_json({"drafts": [{"name": each.name, "findings": len(each.findings)} for each in ran]})
    for each in ran:
        say(f"{each.name}: {counted(len(each.findings), 'finding')}")
        for finding in each.findings[:5]:
            say(f"  {finding.path}:{finding.line}: {finding.text[:120]}")
    return say(f"Reported on {counted(len(ran), 'draft')}.")
