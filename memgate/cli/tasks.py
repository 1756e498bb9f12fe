"""`task` and `handoff`."""

from typing import IO, Any
from urllib.parse import quote

import click

from memgate.cli.output import json_option, print_json, say
from memgate.client import Client
from memgate.text.decode import decode

KINDS = ("finding", "decision", "file", "error", "next")

version_option = click.option(
    "--version", type=int, help="Refuse if the task has changed since this version. Default: the current one."
)
session_option = click.option("--session", help="The agent's own session id.")


def _path(*parts: str) -> str:
    return "".join(f"/{quote(part, safe='', errors='replace')}" for part in parts)


def _mapped(id: str) -> str:
    return "trajectories" if id.startswith("trj_") else "tasks"


def _write(id: str, action: list[str], version: int | None, **fields: Any) -> Any:
    with Client() as client:
        version = client.get(_path("tasks", id))["version"] if version is None else version
        return client.post(_path("tasks", id, *action), {"version": version, **fields})


def _show_task(task: Any, as_json: bool) -> None:
    if as_json:
        return print_json(task)
    say(f"{task['id']}: {task['status'].replace('_', ' ')}, version {task['version']}")
    if task["handoff"]:
        _show_handoff(task["handoff"])
    return say(task["map"])


def _show_handoff(handoff: Any) -> None:
    audience = f"to {handoff['to']}" if handoff["to"] else "private"
    say(f"{handoff['id']}: {handoff['status']}, from {handoff['owner']}, {audience}, unreviewed")
    for name in ("goal", "standing", "failed", "open"):
        if handoff[name]:
            say(f"  {name.capitalize()}: " + "\n    ".join(handoff[name].splitlines()))
    for flag in handoff["flags"]:
        say(f"  {flag['code']}: {flag['message']}")


@click.group()
def task() -> None:
    """Keep working notes for a task."""


@task.command()
@click.argument("goal")
@json_option
def start(goal: str, as_json: bool) -> None:
    """Start a task."""
    with Client() as client:
        _show_task(client.post("/tasks", {"goal": goal}), as_json)


@task.command()
@click.argument("id")
@click.option("--finding", multiple=True, help="Something that you found out. Repeatable, as are the others.")
@click.option("--decision", multiple=True, help="Something that was decided, and why.")
@click.option("--file", multiple=True, help="A path that matters.")
@click.option("--error", multiple=True, help="An error that you met.")
@click.option("--next", multiple=True, help="A next action.")
@click.option("--output", multiple=True, type=click.File("rb"), help="A file to store, or - for input.")
@click.option("--done", multiple=True, metavar="NODE", help="An entry that is finished, or no longer holds.")
@version_option
@session_option
@json_option
def add(
    id: str,
    output: tuple[IO[bytes], ...],
    done: tuple[str, ...],
    version: int | None,
    session: str | None,
    as_json: bool,
    **notes: tuple[str, ...],
) -> None:
    """Add to a task, and print its map."""
    entries = [{"kind": kind, "text": text} for kind in KINDS for text in notes[kind]]
    entries += [{"kind": "output", "text": decode(file.read()).replace("\0", "␀")} for file in output]
    if not (entries or done):
        raise click.UsageError("Give something to add, such as --finding TEXT.")
    _show_task(_write(id, [], version, entries=entries, done=done, session=session), as_json)


@task.command("list")
@json_option
def list_tasks(as_json: bool) -> None:
    """List your tasks."""
    with Client() as client:
        tasks = list(client.items("/tasks"))
    if as_json:
        return print_json(tasks)
    lines = [f"{each['id']}  {each['status']:<11}  {each['goal'].splitlines()[0]}" for each in tasks]
    return say("\n".join(lines) or "You have no tasks.")


@task.command()
@click.argument("id")
@click.argument("node", required=False)
@json_option
def show(id: str, node: str | None, as_json: bool) -> None:
    """Print a task's or trajectory's map, or one NODE's full text."""
    with Client() as client:
        if node:
            reply, field = client.get(_path(_mapped(id), id, "nodes", node)), "text"
        elif _mapped(id) == "trajectories":
            reply, field = client.get(_path("trajectories", id, "map")), "map"
        else:
            return _show_task(client.get(_path("tasks", id)), as_json)
    return print_json(reply) if as_json else say(reply[field])


@task.command()
@click.argument("id")
@version_option
@json_option
def close(id: str, version: int | None, as_json: bool) -> None:
    """Close a task, and send its findings and decisions to the gate."""
    closed = _write(id, ["close"], version)
    if as_json:
        return print_json(closed)
    sent = [entry for entry in closed["entries"] if entry["proposal"]]
    lines = [f"  {entry['proposal']['status']}: {entry['label']}" for entry in sent]
    return say("\n".join([f"Closed {id}. Sent through the gate: {len(sent)}.", *lines]))


@click.group()
def handoff() -> None:
    """Hand an unfinished task over, or claim one."""


@handoff.command()
@click.argument("task_id", metavar="TASK")
@click.argument("standing")
@click.option("--failed", default="", help="What was tried, and failed.")
@click.option("--open", default="", help="What is still open.")
@click.option("--to", metavar="USER", help="A member of the project. Default: private to you.")
@version_option
@json_option
def create(task_id: str, version: int | None, as_json: bool, **fields: str | None) -> None:
    """Hand a TASK over. STANDING says where it stands."""
    made = _write(task_id, ["handoff"], version, **fields)
    return print_json(made) if as_json else _show_handoff(made)


@handoff.command("list")
@click.option("--all", "every", is_flag=True, help="Also those that are claimed, or that you sent.")
@json_option
def list_handoffs(every: bool, as_json: bool) -> None:
    """List the handoffs that wait for you."""
    with Client() as client:
        handoffs = list(client.items("/handoffs", waiting=not every))
    if as_json:
        print_json(handoffs)
    elif not handoffs:
        say("No handoff is waiting.")
    else:
        for each in handoffs:
            _show_handoff(each)


@handoff.command()
@click.argument("id")
@json_option
def claim(id: str, as_json: bool) -> None:
    """Claim a handoff, which makes its task yours."""
    with Client() as client:
        _show_task(client.post(_path("handoffs", id, "claim")), as_json)
