"""`sample`."""

from pathlib import Path

import click

from memgate.cli.output import say


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def sample(folder: Path) -> None:
    """Write the tutorial's sample repository and history to DIR.

    All of it is invented. It comes with prepared answers that stand in for a model.
    """
    from review.sample import checkout

    transcripts = checkout.write(folder)
    say(f"Wrote a sample repository to {folder}, with {transcripts} invented transcripts.")
    say(f"In that folder, start with: memgate import {checkout.HISTORY}")
