"""A sample project whose reviewers disagree with the shipped fit in one consistent way."""

from itertools import product

AREAS = ["billing", "search", "checkout", "shipping", "profile", "reports", "catalog", "inbox"]
STYLE_RULES = [
    "Always use single quotes in the {} stylesheets",
    "Never leave trailing commas in {} stylesheets",
    "Sort the properties alphabetically in every {} stylesheet",
]
PITFALLS = [
    "The {} queue delivers twice after a failover, so its handlers must be idempotent",
    "Never call the {} gateway inside a transaction, because its timeouts hold the locks",
    "The {} replica lags by seconds, so read from the primary after a write",
]
UNSEEN_STYLE_RULE = "Always use double quotes in the admin stylesheets"
UNSEEN_PITFALL = "The admin cache ignores the locale, so translated pages must not be cached"


def decisions():
    """(text, approved): it wants pitfalls, and leaves style to its formatter."""
    rejected = [(rule.format(area), False) for area, rule in product(AREAS, STYLE_RULES)]
    approved = [(rule.format(area), True) for area, rule in product(AREAS, PITFALLS)]
    return [item for pair in zip(rejected, approved, strict=True) for item in pair]
