from memgate.core.models.accounts import Membership, Place, Project, Role, SignInLink, Team, Token, User
from memgate.core.models.audit import AuditEvent
from memgate.core.models.base import append_only, id_field
from memgate.core.models.jobs import Job, StoredReply, Tick
from memgate.core.models.proposals import Decision, Proposal, Visibility

__all__ = [
    "AuditEvent",
    "Decision",
    "Job",
    "Membership",
    "Place",
    "Project",
    "Proposal",
    "Role",
    "SignInLink",
    "StoredReply",
    "Team",
    "Tick",
    "Token",
    "User",
    "Visibility",
    "append_only",
    "id_field",
]
