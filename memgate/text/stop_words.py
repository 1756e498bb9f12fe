"""English words that say little. Stored indexes depend on them, so a change needs a reindex."""

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by can
    could did do does doing each for from had has have having he her here him his how i if in into is it its
    just me more most must my no nor not of on only or other our own please same she should so some such than
    that the their them then there these they this those through to too us very was we were what when where
    which while who whom why will with would you your""".split()  # noqa: SIM905
)
