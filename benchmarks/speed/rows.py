"""The lines of the report."""

from dataclasses import dataclass

import numpy as np

from benchmarks.speed.versions import RELEASE

HEADING = f"| Work | memgate | {RELEASE} | Compared with | Ratio | Target | Met |\n" + "|---" * 7 + "|"


@dataclass(frozen=True)
class Row:
    work: str
    measured: str
    released: str = ""
    compared: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None

    def __str__(self) -> str:
        met = {True: "yes", False: "no", None: ""}[self.met]
        cells = (self.work, self.measured, self.released, self.compared, self.ratio, self.target, met)
        return f"| {' | '.join(cells)} |"


def spread(milliseconds: list[float] | None) -> str:
    return "{:.1f} / {:.1f} ms".format(*np.percentile(milliseconds, [50, 95])) if milliseconds else ""


def ratio_row(
    work: str,
    measured: list[float],
    target: float,
    *,
    released: list[float] | None = None,
    compared: list[float] | None = None,
) -> Row:
    """The ratio of the medians is to `compared`, or else to the release."""
    ratio = float(np.median(measured) / np.median(compared or released or []))
    cells = map(spread, (measured, released, compared))
    return Row(work, *cells, f"{ratio:.2f}×", f"at most {target:.2g}×", ratio <= target)
