"""Drafts a check and its samples from a lesson's wording and evidence. No Django here.

`grammar` reads the bans, and `commands`, `sources` and `paths` each turn those of their kind into drafts.
A draft that fails its own samples is dropped: no draft is better than a wrong one.
"""

from memgate.rules.suggest.drafts import Attempt, Suggestion
from memgate.rules.suggest.suggester import suggest

__all__ = ["Attempt", "Suggestion", "suggest"]
