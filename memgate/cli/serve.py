"""Commands that run the server, whole or in parts."""

import sys

import click

from memgate.errors import Unavailable

QUEUES = ("default", "long")

host_option = click.option(
    "--host", default="127.0.0.1", show_default=True, help="Beyond loopback, this needs TLS or a proxy."
)
port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=8470, show_default=True, help="0 picks a free port."
)


@click.command()
@host_option
@port_option
@click.option(
    "--processes",
    type=click.IntRange(1),
    envvar="MEMGATE_WEB_PROCESSES",
    help="Web processes. Default: two, or one with DATABASE_URL or on one core.",
)
def serve(host: str, port: int, processes: int | None) -> None:
    """Run the database, workers and web server in the foreground."""
    require_server_platform()
    from memgate.server import serving

    serving.serve(host, port, processes or serving.usual_web_processes(), demo=False)


@click.command()
@port_option
def demo(port: int) -> None:
    """Run everything, with a sample project."""
    require_server_platform()
    from memgate.server import serving

    serving.serve("127.0.0.1", port, 1, demo=True)


@click.command()
@host_option
@port_option
@click.option("--processes", type=click.IntRange(1), default=1, show_default=True, help="One for each core.")
def web(host: str, port: int, processes: int) -> None:
    """Run the web server alone."""
    require_server_platform()
    from memgate.server import serving

    serving.web(host, port, processes)


@click.command()
@click.option("--queue", "queues", type=click.Choice(QUEUES), multiple=True, help="Default: both.")
@click.option("--threads", type=click.IntRange(1), help="Jobs at a time, for each queue.")
def worker(queues: tuple[str, ...], threads: int | None) -> None:
    """Run the job workers alone."""
    require_server_platform()
    from memgate.server import serving

    serving.work(queues or QUEUES, threads)


def require_server_platform() -> None:
    if sys.platform == "win32":
        raise Unavailable("The server runs on Linux and macOS. On Windows, run it in WSL or a container.")
