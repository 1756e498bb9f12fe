"""Distils runs into a skill draft. Pure: no Django, no model, no network."""

from skills.distil.draft import Claim, Draft, Refusal, Source, Support, Triggers
from skills.distil.runbook import distil

__all__ = ["Claim", "Draft", "Refusal", "Source", "Support", "Triggers", "distil"]
