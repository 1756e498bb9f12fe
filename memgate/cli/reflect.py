"""`reflect`: the writer's assignments, for the user's own agent or program."""

import sys
from dataclasses import asdict
from itertools import islice

import click

from memgate.cli.interruption import EXIT_STATUSES, interruption
from memgate.cli.output import json_option, note, print_json, say
from memgate.client import Client
from memgate.client.reflect import messages
from memgate.client.reflect.answers import read_answer
from memgate.client.reflect.choosing import choose_program
from memgate.client.reflect.failures import Stopped
from memgate.client.reflect.program import Program
from memgate.client.reflect.working import Result, Worker
from memgate.client.rules import drafts
from memgate.errors import Conflict, Invalid, MemgateError
from memgate.text.screen import reveal

REQUEST_SECONDS = 300  # the server checks, embeds and compares each lesson before it replies
ASSIGNMENT_SECONDS = 600


@click.group(invoke_without_command=True, short_help="Have your own agent word the history's lessons.")
@click.option("--with", "command", metavar="claude|codex|COMMAND", help="Answer with this program.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="With --with: stop after N assignments.")
@click.option("--all", "everything", is_flag=True, help="Include the leads beyond the history's budget.")
@click.option(
    "--timeout",
    type=click.IntRange(1),
    default=ASSIGNMENT_SECONDS,
    metavar="SECONDS",
    help=f"With --with: the time for each assignment (default {ASSIGNMENT_SECONDS}).",
)
@click.option("--yes", "-y", is_flag=True, help="Start without asking.")
@json_option
@click.pass_context
def reflect(
    context: click.Context,
    command: str | None,
    limit: int | None,
    everything: bool,
    timeout: int,
    yes: bool,
    as_json: bool,
) -> None:
    """Say which assignments wait and what they cost, or work through them with a program.

    A COMMAND gets each prompt on standard input, in an empty folder, and prints its answer as JSON.
    Stop at any time: the next run carries on. An agent uses `next` and `answer` instead.
    """
    if context.invoked_subcommand:
        if command is not None or limit or everything or as_json:
            raise click.UsageError(f"`reflect {context.invoked_subcommand}` takes no options before it.")
        return
    if command is None and limit:
        raise click.UsageError("--limit goes with --with.")
    program = None if command is None else choose_program(command)
    with Client(timeout=REQUEST_SECONDS) as server:
        drafts.run_if_connected(server)
        if not program:
            plan = server.plan_assignments(beyond_budget=everything)
            if as_json:
                print_json(plan)
            else:
                say(messages.overview(plan, _leased(server)))
            return
        _agree(server, program, limit, everything, may_ask=not (yes or as_json))
        results, stopped = _work(server, program, limit, timeout)
        _report(server, program, results, stopped, as_json)
    if stopped:
        context.exit(EXIT_STATUSES.get(stopped.cause, 1))
    context.exit(int(any(result.error for result in results)))


def _agree(server: Client, program: Program, limit: int | None, everything: bool, *, may_ask: bool) -> None:
    """The leads beyond the budget become assignments only after a yes."""
    plan = server.plan_assignments()
    if plan["assignments"] or (everything and plan["beyond_budget"]):
        note(messages.cost(plan, limit, everything))
        note(program.terms)
        if may_ask and sys.stdin.isatty():
            click.confirm("Start?", default=True, abort=True, err=True)
    if everything:
        server.plan_assignments(beyond_budget=True)


def _work(
    server: Client, program: Program, limit: int | None, seconds: int
) -> tuple[list[Result], Stopped | None]:
    results: list[Result] = []
    with interruption() as interrupted, Worker(server, program, seconds, interrupted) as worker:
        try:
            for number, assignment in enumerate(islice(worker.claims(), limit), 1):
                total = number + server.plan_assignments()["assignments"]
                note(f"[{number}/{min(total, limit or total)}] {assignment['kind']} {assignment['id']}")
                results.append(result := worker.work(assignment))
                said = f"Skipped. {result.error}" if result.error else messages.outcome(asdict(result))
                note("\n".join(f"  {line}" for line in said.splitlines()))
        except Stopped as stopped:
            return results, stopped
        except MemgateError as error:
            raise MemgateError(f"{error.message} {messages.RESUME}", code=error.code) from error
    return results, None


def _report(
    server: Client, program: Program, results: list[Result], stopped: Stopped | None, as_json: bool
) -> None:
    plan = server.plan_assignments()
    if stopped:
        note(messages.stop(program, stopped))
    if as_json:
        stop = stopped and {"cause": stopped.cause, "message": str(stopped)}
        print_json({"results": list(map(asdict, results)), "stopped": stop, "waiting": plan})
    elif results or stopped:
        say(messages.summary(results, plan, server.url))
    else:
        say(messages.overview(plan, _leased(server)))


def _leased(server: Client) -> int:
    return sum(assignment["status"] == "leased" for assignment in server.assignments())


def _waiting(server: Client, kind: str) -> int:
    """One that failed at the server's endpoint can still be taken."""
    return sum(assignment["status"] in ("waiting", "failed") for assignment in server.assignments(kind))


@reflect.command("next")
@click.option("--writer", default="", metavar="NAME", help="What cards call you, such as the model's name.")
@click.option("--kind", metavar="KIND", help="Only an assignment of this kind, such as lessons.")
@json_option
def next_(writer: str, kind: str | None, as_json: bool) -> None:
    """Take one assignment for 15 minutes, and print it."""
    with Client(timeout=REQUEST_SECONDS) as server:
        drafts.run_if_connected(server)
        claimed = server.claim_assignments(writer=writer, kind=kind)
        if as_json:
            return print_json(claimed[0] if claimed else None)
        if claimed:
            hits = drafts.quoted_hits(server, claimed[0]["prompt"])
            return say(messages.assignment(claimed[0], hits, kind))
        if kind:
            return say(messages.kind_finished(kind, server.plan_assignments()["assignments"]))
        return say(messages.finished(server.plan_assignments(), _leased(server), server.url))


@reflect.command()
@click.argument("id")
@click.option("--kind", metavar="KIND", help="Count only this kind in what is left, as after `next --kind`.")
@json_option
def answer(id: str, kind: str | None, as_json: bool) -> None:
    """Answer an assignment, with JSON on standard input."""
    with Client(timeout=REQUEST_SECONDS) as server:
        try:
            outcome = server.answer_assignment(id, read_answer(_standard_input()))
        except Invalid as error:
            again = messages.answer_again(id, kind)
            raise Invalid(f"{reveal(error.message)}\n{again}", code=error.code) from error
        except Conflict as error:
            raise Conflict(f"{error.message} {messages.take_next(kind)}", code=error.code) from error
        drafts.run_if_connected(server)
        plan = server.plan_assignments()
        waiting = _waiting(server, kind) if kind else plan["assignments"]
        if as_json:
            return print_json(outcome | {"waiting": waiting})
        say(messages.outcome(outcome))
        if waiting:
            return say(f"{waiting} more to do. {messages.take_next(kind)}")
        if kind:
            return say(messages.kind_finished(kind, plan["assignments"]))
        return say(messages.finished(plan, _leased(server), server.url))


def _standard_input() -> str:
    try:
        return "" if sys.stdin.isatty() else sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Invalid("The answer is not UTF-8.") from None


@reflect.command()
@click.argument("id")
@json_option
def release(id: str, as_json: bool) -> None:
    """Give an assignment back unanswered."""
    with Client() as server:
        released = server.release_assignment(id)
    return print_json(released) if as_json else say(f"{released['id']} waits again.")
