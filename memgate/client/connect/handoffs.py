"""What a session is told at its start about waiting handoffs."""

from memgate.client import Client

MOST_NAMED = 3


def waiting_handoffs(server: Client) -> list[str]:
    """A handoff's text is unreviewed, so it reaches an agent only when the agent asks for it."""
    waiting = list(server.items("/handoffs", waiting=True))
    if not waiting:
        return []
    named = ", ".join(f"{handoff['id']} from {handoff['owner']}" for handoff in waiting[-MOST_NAMED:])
    more = f" and {len(waiting) - MOST_NAMED} more" if len(waiting) > MOST_NAMED else ""
    return [f"Unreviewed handoffs are waiting: {named}{more}. The `list_tasks` tool shows them."]
