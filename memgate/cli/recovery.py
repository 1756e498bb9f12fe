"""Backup and restore."""

from pathlib import Path

import click

from memgate.cli.serve import require_server_platform
from memgate.home import home


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Write the whole installation to FILE, even while it serves."""
    require_server_platform()
    from memgate.runtime.recovery import back_up

    back_up(file)
    click.echo(f"Backed up to {file} ({file.stat().st_size / 1e6:.1f} MB). Keep it as you would a password.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Bring a backup back, into an empty installation."""
    require_server_platform()
    from memgate.runtime import recovery

    manifest = recovery.restore(file)
    click.echo(f"Restored the backup of {manifest.created_at:%Y-%m-%d %H:%M} UTC. The home is {home()}.")
    click.echo("Start it with `memgate serve`.")
