"""A number with its noun. It is here because the exported scripts can import from nowhere else."""


def counted(number: int, noun: str, plural: str = "", *, thousands: str = "") -> str:
    return f"{number:{thousands}} {noun if number == 1 else plural or noun + 's'}"
