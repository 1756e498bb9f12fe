"""`check`."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from memgate.checks.portable.check import check_checkout
from memgate.checks.portable.files import CannotCheck
from memgate.checks.portable.formats import FORMATS, printable, render
from memgate.checks.portable.plurals import counted
from memgate.checks.portable.repository import Outcome, changed_paths
from memgate.client.rules.checkout import Installed, installed
from memgate.errors import MemgateError


class CannotRun(click.ClickException):
    exit_code = 2  # 1 is for findings


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--base", metavar="REV", help="Judge path and companion rules on all changes since REV.")
@click.option("--staged", is_flag=True, help="Only what is staged for commit.")
@click.option(
    "--format", "output_format", type=click.Choice(FORMATS), help="Default: text, or github in Actions."
)
@click.option("--json", "output_format", flag_value="json", help="The same as --format json.")
@click.option("--report", is_flag=True, help="Tell the server what each rule, drafts included, hits here.")
@click.option(
    "--update-baseline", is_flag=True, help="Accept today's violations, so that only new ones fail."
)
@click.option("--rules", "folder", type=click.Path(path_type=Path), help="The export. Default: .memgate.")
def check(
    paths: tuple[str, ...],
    base: str | None,
    staged: bool,
    output_format: str | None,
    report: bool,
    update_baseline: bool,
    folder: Path | None,
) -> None:
    """Run the exported rules on this checkout, with no server.

    Exits 1 on a finding at the lint stage, and 2 if it cannot check. Lower stages only warn.
    """
    if report and (paths or staged):
        raise click.UsageError("--report counts the whole checkout, so it takes no PATH and no --staged.")
    try:
        export = installed(folder)
        outcome = check_checkout(
            export.root, export.folder, export.rules, paths, base, staged, update_baseline
        )
        for note in outcome.notes:
            click.echo(printable(f"Note: {note}"), err=True)
        default_format = "github" if os.environ.get("GITHUB_ACTIONS") == "true" else "text"
        click.echo(render(outcome, export.rules, output_format or default_format).encode(errors="replace"))
        if report:
            _report(export, outcome, base)
    except (CannotCheck, MemgateError, OSError) as error:
        raise CannotRun(str(error)) from None
    sys.exit(int(outcome.fails))


def _show(rows: Sequence[dict[str, Any]], label: str) -> None:
    for row in rows:
        click.echo(printable(f"{row['rule']} ({label}): {counted(row['count'], 'finding')}"), err=True)


def _report(export: Installed, outcome: Outcome, base: str | None) -> None:
    from memgate.client import Client
    from memgate.client.rules import drafts
    from memgate.client.rules.reports import findings_by_rule, send_report

    rows = findings_by_rule(export.rules, outcome)
    _show(rows, "exported")
    with Client() as client:
        send_report(client, export.folder, export.rules, findings=rows)
        ran = drafts.run(
            client, export.root, every=True, changed=changed_paths(export.root, base, False) or []
        )
    _show([{"rule": each.name, "count": len(each.findings)} for each in ran], "draft")
    click.echo(f"Reported {counted(len(rows) + len(ran), 'rule')} to {client.url}.", err=True)
