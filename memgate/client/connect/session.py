"""What happens at each moment of a session. What one hook could not give, a later one does."""

from __future__ import annotations

import os
import sys
import time

from memgate import limits
from memgate.checks.portable.gemini import notice_compaction
from memgate.checks.portable.state import Marks, file_name
from memgate.client.connect.clients import reply
from memgate.client.connect.loaded import Loaded
from memgate.client.connect.prompts import keep_prompt, kept_prompts
from memgate.client.connect.server import TooSlow
from memgate.errors import MemgateError
from memgate.protocol.agents import AGENT_CLIENTS
from memgate.text.handover import hand_over, marked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen
    from typing import Any

    from memgate.client.connect.route import Route
    from memgate.client.connect.server import Server

BUDGET = 1_000  # tokens. With the standing lessons, within the smallest cap on a hook's context.
CUED_AT_ONCE = 15  # so that the budget decides, and one interruption is seldom two
MOST_REMINDERS = 2
# Both go out in a marked block, which import never takes for a person's words or a lesson.
REPORTING = (
    "This team keeps lessons. When a person corrects you, or you find the cause of a failure, "
    "report what a later task would need with memgate's `observe` tool, or `memgate observe TEXT`."
)
REMINDER = (
    "This prompt may be a correction. If it would hold for other tasks too, report it with memgate's "
    "`observe` tool once you have acted on it: the lesson, its reason, and the person's words as evidence."
)


class Session:
    def __init__(self, route: Route, server: Server, client: str, event: dict[str, Any]) -> None:
        self._route, self._server, self._client, self._event = route, server, client, event
        self._id = self._field("session_id", "conversation_id", "sessionId")
        self._name = self._id or str(time.time_ns())
        self._state = route.checkout.session(self._name)
        self._prompts = Marks(route.project_state.path(f"sessions/{file_name(self._name)}"))
        self._failure = ""
        if client == "gemini":
            notice_compaction(self._state, self._field("transcript_path"))

    def start(self) -> str:
        """Claude Code and Codex also send it after compaction."""
        self._state.compacted()
        syncing = None
        if self._field("source") != "compact":
            self._state.touch("unsynced")
            self._state.write("folder", self._field("cwd"))
            syncing = self._work_in_background()
        memories = [self._standing(), self._for_prompt(self._field("initialPrompt"))]
        while syncing and syncing.poll() is None and not self._failure and self._server.deadline.left():
            time.sleep(0.01)
        problems = [self._failure] * bool(self._failure)
        if refused := len(self._route.project_state.names("refused")):
            folder = self._route.project_state.path("refused")
            problems.append(f"The server refused {refused} spooled items, which are in {folder}.")
        return self._reply("start", memories, problems, reload_skills=self._state.release("skills-changed"))

    def prompt(self) -> str:
        prompt = self._field("prompt")
        if prompt.startswith("<hook_context>"):  # with `-p`, Gemini CLI puts what the start said first
            prompt = prompt.partition("</hook_context>")[2].strip()
        if prompt and self._id and self._route.capture != "none":
            keep_prompt(self._prompts, prompt)
        if not (prompt and AGENT_CLIENTS[self._client].takes_prompt_context):
            return reply(self._client, "prompt", "")
        memories = [self._catch_up(), self._for_prompt(prompt), self._reminder(prompt)]
        self._keep_cues_fresh()
        return self._reply("prompt", memories, [])

    def cue(self) -> str:
        """Plain text, which the exported hook puts in its client's dialect."""
        parts = []
        if self._event.get("catch_up"):
            parts = [self._facts(self._state.collect("news")), self._catch_up()]
        parts.append(self._confirmed(self._event.get("hits") or {}))
        self._keep_cues_fresh()
        return _joined(parts)

    def compact(self) -> str:
        """No client takes context here, so the next hook that can gives the standing lessons again."""
        self._state.compacted()
        return reply(self._client, "compact", "")

    def end(self) -> str:
        from pathlib import Path

        from memgate.client.connect.spool import Spool
        from memgate.client.connect.transcripts import transcript_of
        from memgate.client.detached import start_detached

        spool = Spool(self._route.connection())
        named = Path(self._field("transcript_path", "transcriptPath")).expanduser()
        file = named if named.is_file() else transcript_of(self._client, self._id)
        names = kept_prompts(self._prompts, self._server.deadline)
        messages = [{"role": "user", "content": self._prompts.read(name)} for name in names]
        if self._route.capture != "none" and (file or messages):
            prompts = {"session_id": self._id[:200], "messages": messages} if messages else None
            spool.add_transcript(file, prompts, cited_only=self._route.capture == "cited")
        for name in names:
            self._prompts.release(name)
        spool.send_in_background()
        start_detached(["memgate.client.connect.verifying"], self._route.checkout.root)
        return reply(self._client, "end", "")

    @property
    def _loaded(self) -> Loaded:
        return Loaded(self._route.checkout.root, self._client, self._state.read("folder"))

    def _field(self, *names: str) -> str:
        value = next((self._event[name] for name in names if isinstance(self._event.get(name), str)), "")
        return value.replace("\0", "").encode(errors="replace").decode().strip()

    def _reply(
        self, moment: str, memories: list[str], problems: list[str], reload_skills: bool = False
    ) -> str:
        news = self._state.collect("news")
        said = dict.fromkeys([*news, *problems, *self._state.collect("problems")])
        notice = "\n".join(f"memgate: {line}" for line in said)
        context = _joined([self._facts(news), *memories])
        return reply(self._client, moment, context, notice=notice, reload_skills=reload_skills)

    def _facts(self, news: list[str]) -> str:
        if self._state.release("introduce"):
            own = [f"This session's id, for memgate's tools, is {self._id[:200]}."] * bool(self._id)
            news = [REPORTING, *own, *news]
        return marked("\n".join(news)) if news else ""

    def _recall(self, loaded: list[str], **query: Any) -> Any:
        """None if the server failed, now or earlier in this hook."""
        if loaded := loaded + self._loaded.names:
            query["loaded"] = loaded
        usual = {
            "task": "",
            "core": False,
            "automatic": True,
            "budget": BUDGET,
            "session": self._id[:200] or None,
            "client": self._client,
            "checkout": self._route.checkout_id,
        }
        try:
            return None if self._failure else self._server.recall(**usual | query)
        except MemgateError as error:
            self._failure = error.message
            print(f"memgate: {error.message}", file=sys.stderr)
            if isinstance(error, TooSlow):
                self._state.touch("lost-an-answer")
            return None

    def _not_yet_shown(self, memories: list[Any]) -> list[Any]:
        """The server can give one memory to two calls that run at once."""
        return [each for each in memories if self._state.claim(f"served/{os.path.basename(each['id'])}")]

    def _standing(self) -> str:
        found = self._recall(self._loaded.at_start, core=True, automatic=False, budget=limits.STANDING_TOKENS)
        if not (found and self._state.claim("standing")):
            return ""
        self._not_yet_shown(found["memories"])
        return hand_over(found["memories"], found["omitted"])

    def _catch_up(self) -> str:
        if self._state.has("standing"):
            return ""
        memories = self._standing()
        if not self._failure and self._state.has("unsynced"):
            self._work_in_background()
        return memories

    def _for_prompt(self, prompt: str) -> str:
        if not (found := prompt and self._recall(self._loaded.sooner_or_later(), task=start_and_end(prompt))):
            return ""
        self._not_yet_shown(found["memories"])
        return hand_over(found["memories"])

    def _confirmed(self, hits: dict[str, dict[str, list[str]]]) -> str:
        def met(kind: str) -> list[str]:
            return list(dict.fromkeys(cue for kinds in hits.values() for cue in kinds.get(kind, ())))

        # One path is enough to meet a memory's cues, and a patch can change any number.
        paths = list(dict.fromkeys(kinds["paths"][0] for kinds in hits.values() if "paths" in kinds))
        action = {"command": "\n".join(met("commands")), "paths": paths, "error": "\n".join(met("errors"))}
        loaded = self._loaded.after_reading(self._state.read("opened").splitlines()) if hits else []
        if not (found := hits and self._recall(loaded, action=action, limit=CUED_AT_ONCE)):
            return ""
        if not found["memories"] and self._state.has("lost-an-answer"):
            # The server takes the memories of an answer that came too late as given.
            found = self._recall(loaded, action=action, limit=CUED_AT_ONCE, session=None)
        if not found:
            return ""
        given = [each["id"] for each in found["memories"]]
        if not (given and found["omitted"]):  # otherwise the next call gets the rest
            for memory in hits.keys() - given:
                self._state.touch(f"declined/{os.path.basename(memory)}")
        return hand_over(self._not_yet_shown(found["memories"]))

    def _reminder(self, prompt: str) -> str:
        if not self._id or self._state.has(f"reminded/{MOST_REMINDERS}"):
            return ""
        from memgate.client.connect.corrections import looks_like_correction

        turns = (f"reminded/{number + 1}" for number in range(MOST_REMINDERS))
        return (
            marked(REMINDER) if looks_like_correction(prompt) and any(map(self._state.claim, turns)) else ""
        )

    def _keep_cues_fresh(self) -> None:
        if not self._route.checkout.has_fresh_cues(self._client):
            self._work_in_background()

    def _work_in_background(self) -> Popen[bytes]:
        from memgate.client.detached import start_detached

        self._route.checkout.touch(f"refreshed.{self._client}")
        arguments = ["memgate.client.connect.background", self._client, self._state.folder]
        return start_detached(arguments, self._route.checkout.root)


def start_and_end(prompt: str) -> str:
    """What a person asks stands before a long paste, or after it."""
    half = limits.TASK_CHARACTERS // 2
    return prompt if len(prompt) <= limits.TASK_CHARACTERS else f"{prompt[: half - 1]}\n{prompt[-half:]}"


def _joined(parts: list[str]) -> str:
    return "\n".join(filter(None, parts))
