"""Compare reported sources with the truth, every 0.1 s.

A source is due once it has sounded for half of the last 0.2 s, and also before that in the last 0.8 s. It may be
reported until 1 s after its last sound. A report finds a source if it is within 10 degrees in azimuth.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from soundloc_ros.doa import angles, wrap
from soundloc_ros.lab.examples import BLOCK, Truth

_FOUND_WITHIN = np.radians(10)
_DISTINCT_BEYOND = np.radians(15)  # nearer than this to each other, two sources' ids cannot be judged


@dataclass
class Score:
    """Totals over any number of examples."""

    blocks: int = 0
    due: int = 0
    missed: int = 0
    false: int = 0
    id_switches: int = 0
    errors: list[tuple[float, float]] = field(default_factory=list)  # rad of azimuth and elevation, for each find
    deviations: list[tuple[float, float]] = field(default_factory=list)  # as stated for it
    verdicts: list[tuple[float, bool]] = field(default_factory=list)  # each report's confidence, and if it was right

    @property
    def error(self) -> float:
        """Missed and false sources for each one due, or for each block where none ever is."""
        return (self.missed + self.false) / (self.due or self.blocks)

    @property
    def mean_errors_deg(self) -> np.ndarray:
        return np.degrees(np.abs(self.errors).mean(axis=0))

    @property
    def switches_per_minute(self) -> float:
        return self.id_switches / (self.blocks * BLOCK / 60)

    def add(self, truth: Truth, reports: Sequence[np.ndarray]) -> "Score":
        """`reports` has a `DOA` array for each block."""
        due, allowed = due_sources(truth), truth.lately(1.0) > 0
        azimuths, elevations = angles(truth.directions)
        last_ids: dict[int, int] = {}
        for block, doas in enumerate(reports[: len(due)]):
            apart = wrap(doas["azimuth"][:, None] - azimuths[block])
            worth = (abs(apart) <= _FOUND_WITHIN) * allowed[block] * (1 + 9 * due[block] - abs(apart))
            finds = {
                report: source
                for report, source in zip(*linear_sum_assignment(worth, maximize=True), strict=True)
                if worth[report, source] > 0
            }
            self.blocks += 1
            self.due += due[block].sum()
            self.missed += due[block].sum() - due[block, list(finds.values())].sum()
            self.false += len(doas) - len(finds)
            self.verdicts += [(confidence, report in finds) for report, confidence in enumerate(doas["confidence"])]
            for report, source in finds.items():
                doa = doas[report]
                if due[block, source]:
                    self.errors.append((apart[report, source], doa["elevation"] - elevations[block, source]))
                    self.deviations.append((doa["azimuth_std"], doa["elevation_std"]))
                    if (abs(wrap(azimuths[block] - azimuths[block, source])) < _DISTINCT_BEYOND).sum() == 1:
                        self.id_switches += last_ids.get(source, doa["id"]) != doa["id"]
                        last_ids[source] = doa["id"]
        return self


def due_sources(truth: Truth) -> np.ndarray:
    """(blocks, sources): which must be reported."""
    return (truth.lately(0.2) >= 0.1) & (truth.lately(0.8) > truth.lately(0.2))
