"""Who may do what. Every route, page and MCP tool needs a row here; `$names` are the ids of a `World`."""

from dataclasses import dataclass, field, replace

from memgate.light import wheel
from tests.rules.support import NO_REQUESTS
from tests.skills.helpers import trial_report

ROOT = frozenset({"root"})  # the installation's admin
ADMINS = ROOT | {"admin"}
REVIEWERS = ADMINS | {"reviewer"}
CONTRIBUTORS = REVIEWERS | {"agent"}
PEOPLE = REVIEWERS | {"viewer"}
MEMBERS = PEOPLE | {"agent"}
OWNER = frozenset({"reviewer", "agent"})  # of the world's task, handoff and agent token
HOLDER = frozenset({"agent"})  # of the world's assignment
SIGNED_IN = PEOPLE | {"outsider"}
ANYONE = MEMBERS | {"outsider", "nobody"}


@dataclass(frozen=True)
class Row:
    method: str  # GET, POST, TOOL or PROMPT
    path: str
    allowed: frozenset
    data: dict = field(default_factory=dict)
    changes: bool = False

    def __str__(self):
        return f"{self.method} {self.path}"


def reads(allowed, *paths):
    return [Row("GET", path, allowed) for path in paths]


def asks(allowed, path, /, **data):
    """A POST that changes nothing."""
    return Row("POST", path, allowed, data)


def does(allowed, path, /, **data):
    return Row("POST", path, allowed, data, changes=True)


def tool(allowed, name, changes=False, /, **data):
    return Row("TOOL", name, allowed, data, changes)


def under(prefix, *rows):
    return [replace(row, path=prefix + row.path) for row in rows]


LESSON = "Cache keys must hold the locale, or one language is served to everyone."
QUESTION = "refund amounts on the staging database, and how to cut a release"
SKILL = {"name": "triage", "description": "Sort new bugs.", "body": "1. Read the report."}
RULE = NO_REQUESTS | {"name": "no-requests-again"}
REVISION = "/skills/$skill/revisions"
ERASURES = [
    f"{item}/erase" for item in ("/memories/$memory", "/trajectories/$run", "/skills/$skill", "/rules/$rule")
]
PASSWORD = "what everyone knows"
FEED = "/.well-known/agent-skills"

API = under(
    "/api/v1",
    *reads(ANYONE, "/docs", "/openapi.json"),
    *reads(MEMBERS, "/me", "/jobs/$job", "/citations", "/briefs", "/briefs/evidence/$memory"),
    *reads(MEMBERS, "/memories", "/memories/$memory", "/proposals", "/proposals/$pending"),
    *reads(MEMBERS, "/markdown-copy", "/markdown-copy?private=true", "/markdown-copy/block"),
    asks(MEMBERS, "/repository-export"),
    asks(MEMBERS, "/recall", task=QUESTION, limit=1),
    *reads(MEMBERS, "/cues", "/repeats"),
    does(CONTRIBUTORS, "/replays"),
    does(CONTRIBUTORS, "/observations", text=LESSON),
    does(CONTRIBUTORS, "/observations/batch", items=[{"text": LESSON}]),
    does(CONTRIBUTORS, "/memories/$memory/revisions", base_revision=1, text=LESSON),
    does(CONTRIBUTORS, "/memories/$memory/feedback", rating="wrong"),
    does(CONTRIBUTORS, "/citations/reports", checkout="laptop", results=[]),
    does(CONTRIBUTORS, "/imports", file="transcript"),
    does(CONTRIBUTORS, "/markdown-copy/imports", file="copy"),
    does(REVIEWERS, "/proposals/$pending/decision", action="approve", digest="$pending_digest"),
    does(REVIEWERS, "/decisions", action="reject", items=[{"id": "$pending", "digest": "$pending_digest"}]),
    does(REVIEWERS, "/decisions/$batch/undo"),
    does(REVIEWERS, "/memories/$memory/revoke", reason="Wrong."),
    *reads(REVIEWERS, "/instruction-files", "/instruction-files/$file"),
    does(REVIEWERS, "/instruction-files/$file/decisions", action="approve", digest="$file_digest"),
    # The writer
    *reads(MEMBERS, "/leads", "/leads?status=read"),
    *reads(CONTRIBUTORS, "/assignments"),
    asks(CONTRIBUTORS, "/assignments/plans"),
    does(CONTRIBUTORS, "/assignments/claims"),
    does(HOLDER, "/assignments/$assignment/answer", answer={"lessons": []}),
    does(HOLDER, "/assignments/$assignment/release"),
    # Trajectories
    *reads(MEMBERS, "/trajectories", "/trajectories/$run", "/trajectories/$run/steps"),
    *reads(MEMBERS, "/trajectories/$run/map", "/trajectories/$run/nodes/$run_node"),
    asks(MEMBERS, "/trajectories/outline", trajectories=["$run"], name="another"),
    does(CONTRIBUTORS, "/trajectories/nominations", trajectories=["$run"], name="another"),
    does(CONTRIBUTORS, "/trajectories/discoveries"),
    does(REVIEWERS, "/trajectories/$run/outcome", outcome="failure"),
    does(REVIEWERS, "/trajectories/$run/revoke", reason="Tampered with."),
    # Tasks
    *reads(MEMBERS, "/tasks", "/handoffs"),
    *reads(OWNER, "/tasks/$task", "/tasks/$task/map", "/tasks/$task/nodes/n1", "/handoffs/$handoff"),
    does(CONTRIBUTORS, "/tasks", goal="Tidy up."),
    does(OWNER, "/tasks/$task", version=1, goal="Tidy up."),
    does(OWNER, "/tasks/$task/close", version=1),
    does(OWNER, "/tasks/$task/handoff", version=1, standing="Half done."),
    does(OWNER, "/handoffs/$handoff/claim"),
    # Skills
    *reads(MEMBERS, "/skills", REVISION, f"{REVISION}/2", "/learning/containers/$project/skills"),
    *reads(MEMBERS, f"{REVISION}/latest/archive", f"{REVISION}/latest/evals"),
    asks(MEMBERS, "/skills/match", task=QUESTION),
    asks(MEMBERS, "/skills/holdings", names=["$skill"]),
    does(CONTRIBUTORS, "/skills", **SKILL),
    does(CONTRIBUTORS, "/skills/imports", file="skill"),
    does(CONTRIBUTORS, f"{REVISION}/2/outcomes", outcome="failure"),
    does(CONTRIBUTORS, f"{REVISION}/2/rollback"),
    *reads(MEMBERS, "/skills/$skill/trials/arms?against=2"),
    *reads(PEOPLE, "/skills/$skill/trials/arms?version=$skill_edit"),
    does(
        CONTRIBUTORS,
        "/skills/$skill/trials",
        **trial_report({"id": "$skill_edit", "digest": "$skill_edit_digest"}),
    ),
    does(REVIEWERS, f"{REVISION}/2/revoke", reason="Wrong."),
    does(REVIEWERS, "/skills/$skill/revoke", reason="Wrong."),
    does(REVIEWERS, "/skills/$skill/deprecate", reason="Old."),
    does(REVIEWERS, "/skills/$deprecated/reinstate"),
    # Rules
    *reads(MEMBERS, "/rules", "/rules/$rule", "/rules/export"),
    *reads(PEOPLE, "/rules/drafts"),
    *reads(MEMBERS, "/rules/drafts/checks"),
    asks(MEMBERS, "/rules/suggest", lesson="Use pnpm, not npm."),
    asks(MEMBERS, "/rules/try", check=RULE["check"], samples=RULE["violations"]),
    asks(PEOPLE, "/rules/backtest", check={"kind": "command", "argv": ["npm"]}),
    does(CONTRIBUTORS, "/rules", **RULE),
    does(CONTRIBUTORS, "/rules/drafts/findings", id="$rule_edit", count=1),
    does(
        CONTRIBUTORS, "/checkouts", checkout="desk", name="shop", clients=[{"client": "codex", "hooks": []}]
    ),
    does(CONTRIBUTORS, "/rules/reports", false_hits=[{"rule": "$rule", "reason": "A comment."}]),
    does(REVIEWERS, "/rules/$rule/revoke", reason="Wrong."),
    # Audit and erasure
    *reads(REVIEWERS, "/audit", "/audit/export?format=csv"),
    *(does(ADMINS, path) for path in ERASURES),
    *reads(ADMINS, "/secrets"),
    does(ADMINS, "/secrets/scans"),
    asks(ADMINS, "/secrets/erase", items="all"),
)

NEW_PASSWORD = {"password": "a long walk home", "again": "a long walk home"}
RULE_FORM = {"name": "no-npm", "message": "Use pnpm.", "stage": "remind", "violations_text": "npm i"}
RULE_FORM |= {"check": '{"kind": "command", "argv": ["npm"]}', "allowed_text": "pnpm i"}

PROJECT_PAGES = under(
    "/p/$project",
    *reads(PEOPLE, "/queue", "/queue?view=filtered", "/queue?view=approved", "/queue?view=rejected"),
    *reads(PEOPLE, "/queue?q=port", "/queue/arrivals?upto=prp_0", "/proposals/$pending", "/dashboard"),
    does(REVIEWERS, "/proposals/$pending/decision", do="approve", digest="$pending_digest"),
    does(REVIEWERS, "/decisions", do="reject", item="$pending:$pending_digest"),
    does(REVIEWERS, "/decisions/$batch/undo"),
    does(REVIEWERS, "/dashboard/spot-checks/$filtered", action="reject", digest="$filtered_digest"),
    does(REVIEWERS, "/dashboard/refit"),
    *reads(PEOPLE, "/first-steps"),
    # Memories
    *reads(PEOPLE, "/memories", "/memories?q=cents", "/memories?status=revoked", "/memories/$memory"),
    *reads(PEOPLE, "/playground", "/briefs", "/briefs/markdown-copy", "/briefs/markdown-copy.zip"),
    asks(PEOPLE, "/playground", task=QUESTION, token="$token", memory="port"),
    *reads(PEOPLE, "/memories/$memory/sessions"),
    does(REVIEWERS, "/memories/$memory/judgements", judgement="$judgement", result="did_not_come_up"),
    does(REVIEWERS, "/memories/$memory/edit", text=LESSON),
    does(REVIEWERS, "/memories/$memory/revoke", reason="Wrong."),
    does(REVIEWERS, "/briefs/markdown-copy", file="copy"),
    # Imports and trajectories
    *reads(PEOPLE, "/imports", "/imports/$import", "/trajectories", "/nominations/$nomination"),
    *reads(PEOPLE, "/trajectories?q=release", "/trajectories?batch=$import"),
    *reads(PEOPLE, "/trajectories/$run", "/trajectories/$run/steps/1"),
    *reads(PEOPLE, "/trajectories/$run/map", "/trajectories/$run/nodes/$run_node"),
    does(REVIEWERS, "/imports", file="transcript"),
    *reads(PEOPLE, "/instruction-files", "/instruction-files/$file"),
    does(REVIEWERS, "/instruction-files/$file", do="reject", digest="$file_digest"),
    *reads(PEOPLE, "/repeats"),
    does(REVIEWERS, "/repeats/replay"),
    asks(PEOPLE, "/memories/$memory/cues", cue_commands="git push", tier="core"),
    *reads(PEOPLE, "/leads", "/leads?view=dismissed"),
    does(REVIEWERS, "/leads/$lead/word", text=LESSON, sightings="$sighting"),
    does(REVIEWERS, "/leads/$lead/dismiss"),
    does(REVIEWERS, "/leads/$dismissed_lead/restore"),
    does(REVIEWERS, "/nominations", trajectory="$run", name="another"),
    *reads(PEOPLE, "/nominations/$nomination/episodes"),
    does(REVIEWERS, "/nominations/$episodes/drop", member="$episode"),
    does(REVIEWERS, "/nominations/$nomination/again"),
    does(REVIEWERS, "/discoveries"),
    does(REVIEWERS, "/trajectories/$run/stretch", first_step="1", last_step="2"),
    does(REVIEWERS, "/trajectories/$run/distil", name="another"),
    does(REVIEWERS, "/trajectories/$run/outcome", outcome="failure"),
    does(REVIEWERS, "/trajectories/$run/revoke", reason="Tampered with."),
    does(REVIEWERS, "/trajectories/$run/candidate", text=LESSON, step=1),
    does(REVIEWERS, "/skills/$skill/change", action="distrust_run", run="$run", reason="Tampered with."),
    # Tasks
    *reads(PEOPLE, "/tasks"),
    *reads(OWNER & PEOPLE, "/tasks/$task", "/tasks/$task/nodes/n1"),
    does(OWNER & PEOPLE, "/tasks/$task/close", version=1),
    does(OWNER & PEOPLE, "/tasks/$task/handoff", version=1, standing="Half done."),
    does(OWNER & PEOPLE, "/handoffs/$handoff/claim"),
    # Skills
    *reads(PEOPLE, "/skills", "/skills/$skill", "/skills/$skill/compare"),
    *reads(PEOPLE, "/skills/$skill/2.zip", "/skills/$skill/2/evals.json"),
    *reads(REVIEWERS, "/skill-editor?skill=$skill"),
    asks(PEOPLE, "/skill-try", task=QUESTION),
    does(REVIEWERS, "/skill-editor", **SKILL),
    does(REVIEWERS, "/skill-import", file="skill"),
    does(REVIEWERS, "/skills/$skill/change", action="revoke_all", reason="Wrong."),
    # Rules
    *reads(PEOPLE, "/rules", "/rules/$rule", "/rules/export", "/rules/backtest/$rule_edit"),
    *reads(REVIEWERS, "/rules/drafts?rule=$rule"),
    asks(REVIEWERS, "/rules/try", **RULE_FORM),
    does(REVIEWERS, "/rules/drafts", do="propose", **RULE_FORM),
    does(REVIEWERS, "/rules/$rule/false-hits", reason="A comment."),
    does(REVIEWERS, "/rules/$rule/revoke", reason="Wrong."),
    # Audit and erasure
    *reads(REVIEWERS, "/audit", "/audit?words=cents", "/audit.jsonl", "/audit.csv"),
    *reads(ADMINS, *ERASURES, "/secrets"),
    does(ADMINS, "/secrets/scans"),
    asks(ADMINS, "/secrets", confirmation="erase", also="all"),
    *(does(ADMINS, path, confirmation="erase") for path in ERASURES),
    # Access and settings
    *reads(PEOPLE, "/account"),
    does(PEOPLE, "/account", current=PASSWORD, **NEW_PASSWORD),
    *(does(PEOPLE, f"/account/{action}") for action in ("end-sessions", "link", "unlink")),
    *reads(ADMINS, "/members", "/projects", "/agents/$token/limits"),
    does(ADMINS, "/agents/$token/limits", requests_per_minute=9, pending_limit=9),
    does(ADMINS, "/members/grant", name="$project-viewer", role="reviewer", place="project", shown="viewer"),
    *reads(ADMINS, "/members/remove?name=$project-viewer&place=project"),
    does(ROOT, "/members/grant", name="$project-viewer", role="reviewer", place="team"),
    does(ADMINS, "/members/remove", name="$project-viewer", place="project"),
    does(ADMINS, "/members/invite", role="admin", place="project", days=1),
    does(ROOT, "/members/invite", role="admin", place="installation", days=1),
    does(ADMINS, "/members/invitations/$invitation/revoke"),
    does(ADMINS, "/projects/rename", place="project", name="Store"),
    does(ROOT, "/projects/rename", place="team", name="Store"),
    does(ROOT, "/projects/create", slug="store", team="web"),
    *reads(ROOT, "/members/accounts", "/members/accounts/active?name=$project-viewer&active=no"),
    does(ROOT, "/members/accounts/active", name="$project-viewer", active="no"),
    *reads(PEOPLE, "/agents", "/agents/approve?digest=$new_token"),
    does(PEOPLE, "/agents", name="laptop"),
    does(REVIEWERS, "/agents", name="laptop", role="reviewer"),
    does(PEOPLE, "/agents/approve?digest=$new_token", name="laptop", code="$new_token_code"),
    does(OWNER & PEOPLE | ADMINS, "/agents/$token/revoke"),
    *reads(ADMINS, "/settings", "/skill-feeds"),
    does(ADMINS, "/settings", lapse_days=9, rule_threshold=9, skill_max_age_hours=9),
    does(ADMINS, "/skill-feeds", name="Laptops"),
)

OTHER_PAGES = [
    *reads(ANYONE, "/healthz", "/readyz", "/sign-in"),
    *reads(ANYONE, "/client/requirements.txt", f"/client/{wheel.FILE_NAME}"),
    *reads(SIGNED_IN, "/"),
    does(ANYONE, "/sign-out"),
    does(ANYONE, "/oidc/start"),
    *reads(frozenset(), "/oidc/callback?code=a&state=b"),  # tests/accounts comes back from a provider
    # These carry their own credentials.
    does(ANYONE, "/sign-in", name="$project-viewer", password=PASSWORD),
    does(ANYONE - REVIEWERS, "/invitation/$invitation_link", name="newcomer", **NEW_PASSWORD),
    does(ANYONE, "/sign-in/$link"),
    *reads(ANYONE, "/sign-in/$link", "/invitation/$invitation_link"),
    *under(
        "/feeds/$project/$feed",
        *reads(ANYONE, f"{FEED}/index.json", f"{FEED}/$skill/2.zip", f"{FEED}/$skill/1-revoked.zip"),
        *under("/at/$snapshot", *reads(ANYONE, f"{FEED}/index.json", f"{FEED}/$skill/3.zip")),
        *under("/at/$snapshot", *reads(ANYONE, f"{FEED}/$skill/1-revoked.zip")),
    ),
]

TOOLS = [
    tool(MEMBERS, "recall", task=QUESTION, limit=1),
    tool(MEMBERS, "brief"),
    tool(MEMBERS, "open_evidence", memory="$memory"),
    tool(MEMBERS, "list_skills"),
    tool(MEMBERS, "load_skill", name="$skill"),
    tool(MEMBERS, "list_tasks"),
    tool(MEMBERS, "read_map", id="$run"),
    tool(MEMBERS, "open_node", id="$run", node="$run_node"),
    tool(OWNER, "read_map", id="$task"),
    tool(OWNER, "open_node", id="$task", node="n1"),
    tool(CONTRIBUTORS, "observe", True, text=LESSON),
    tool(CONTRIBUTORS, "give_feedback", True, memory="$memory", rating="wrong"),
    tool(CONTRIBUTORS, "propose_skill", True, **SKILL),
    tool(CONTRIBUTORS, "start_task", True, goal="Tidy up."),
    tool(CONTRIBUTORS, "next_assignment", True),
    tool(HOLDER, "answer_assignment", True, assignment="$assignment", answer={"lessons": []}),
    tool(OWNER, "word_candidate", True, proposal="$unworded", text=LESSON),
    tool(OWNER, "update_task", True, task="$task", version=1, goal="Tidy up."),
    tool(OWNER, "close_task", True, task="$task", version=1),
    tool(OWNER, "hand_over_task", True, task="$task", version=1, standing="Half done."),
    tool(OWNER, "claim_handoff", True, handoff="$handoff"),
    Row("PROMPT", "reflect", MEMBERS),
    Row("PROMPT", "word_candidates", MEMBERS),
]

ROWS = [*API, *PROJECT_PAGES, *OTHER_PAGES, *TOOLS]
