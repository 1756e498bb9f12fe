"""The commands. A command's module loads only when it is used, so client commands start without Django."""

import sys
from importlib import import_module

import click

from memgate import __version__
from memgate.errors import MemgateError, Unavailable
from memgate.home import has_server

ON_THE_SERVER = {
    "serve": "serve:serve",
    "demo": "serve:demo",
    "sample": "sample:sample",
    "web": "serve:web",
    "worker": "serve:worker",
    "project": "admin:project",
    "user": "admin:user",
    "token": "admin:token",
    "audit": "audit:audit",
    "erase": "erase:erase",
    "backup": "recovery:backup",
    "restore": "recovery:restore",
    "doctor": "doctor:doctor",
}
# `memgate.light` reads this table to find what memgate-client holds.
FROM_ANYWHERE = {
    "observe": "memory:observe",
    "recall": "memory:recall",
    "import": "importing:import_",
    "reflect": "reflect:reflect",
    "replay": "replay:replay",
    "review": "review:review",
    "skills": "skills:skills",
    "rules": "rules:rules",
    "check": "check:check",
    "citations": "citations:citations",
    "connect": "connect:connect",
    "hook": "agent:hook",
    "mcp": "agent:mcp",
    "spool": "agent:spool",
    "task": "tasks:task",
    "handoff": "tasks:handoff",
    "brief": "documents:brief",
    "export": "documents:export",
}
COMMANDS = ON_THE_SERVER | FROM_ANYWHERE if has_server() else FROM_ANYWHERE


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, name = COMMANDS[cmd_name].split(":")
        command: click.Command = getattr(import_module(f"memgate.cli.{module}"), name)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in ON_THE_SERVER and not ctx.resilient_parsing and (reason := _why_no_server()):
            raise Unavailable(f"`memgate {args[0]}` runs on the server. {reason}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        reason = _why_no_server()
        sections = {"On the server": {} if reason else ON_THE_SERVER, "From anywhere": FROM_ANYWHERE}
        for title, names in sections.items():
            if commands := [(name, each) for name in names if (each := self.get_command(ctx, name))]:
                with formatter.section(title):
                    formatter.write_dl([(name, each.get_short_help_str(64)) for name, each in commands])
        if reason:
            with formatter.section("On the server (not installed here)"):
                formatter.write_text(f"{', '.join(ON_THE_SERVER)}.\n\n{reason}")


def _why_no_server() -> str | None:
    from importlib.metadata import distributions

    if not has_server():
        return (
            "Only the client is installed here. For a server, uninstall memgate-client first. "
            "Then install memgate-workbench: `pip install .` in memgate's source folder."
        )
    # The two distributions share files, and pip lets the later one overwrite them.
    server = next(iter(distributions(name="memgate-workbench")), None)
    client = next(iter(distributions(name="memgate-client")), None)
    if server and client and server.version != __version__:
        return (
            f"memgate-client {client.version} has replaced files of memgate-workbench {server.version}. "
            "Run `pip uninstall memgate-client memgate-workbench`, then install only the one that you need. "
            "Your data is not touched."
        )
    return None


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="memgate")
def cli() -> None:
    """Code review for what AI agents learn."""


def main() -> None:
    try:
        cli(prog_name="memgate")
    except MemgateError as error:
        click.echo(f"Error: {error.message}", err=True)
        sys.exit(1)
