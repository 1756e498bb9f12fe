"""`audit verify`."""

import click

from memgate.errors import Conflict


@click.group()
def audit() -> None:
    """Check the audit log."""


@audit.command()
def verify() -> None:
    """Check each project's hash chain, and print its head."""
    from memgate.runtime.startup import installation

    with installation():
        from memgate.core.audit import first_broken_event
        from memgate.core.models import Project

        for project in Project.objects.all():
            if broken := first_broken_event(project):
                raise Conflict(
                    f"The audit log of {project.slug} was altered at or just before event {broken.number}."
                )
            head = project.audit_events.latest("number")
            click.echo(f"{project.slug}: {head.number} events, intact, head {head.hash}")
