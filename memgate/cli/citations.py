"""`citations`."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path

import click

from memgate.cli.output import json_option, print_json, say
from memgate.client import Client
from memgate.client.citations import check_and_report, checkout_root

STATES = ("valid", "moved", "stale", "unchecked")


@click.command()
@click.option("--strict", is_flag=True, help="Exit with 1 if a citation is stale.")
@json_option
def citations(strict: bool, as_json: bool) -> None:
    """Check cited code against this checkout, and report back.

    A stale memory is withheld from this checkout. Stale on the default branch, it also goes back to review.
    """
    with Client() as client:
        results = check_and_report(client, checkout_root(Path.cwd()))
    counts = Counter(each.state for each in results)
    if as_json:
        print_json({"citations": [asdict(each) for each in results]})
    else:
        for each in sorted(results, key=lambda each: STATES.index(each.state)):
            say(f"{each.state:9}  {each.name}  {each.path}  {each.detail}".rstrip())
        summary = ", ".join(f"{counts[state]} {state}" for state in STATES if counts[state])
        say(f"{summary}." if summary else "No memory or skill cites code.")
    if strict and counts["stale"]:
        raise click.exceptions.Exit(1)
