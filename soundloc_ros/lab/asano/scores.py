"""How the experiments are scored."""

from dataclasses import dataclass
from typing import Any

import numpy as np

_MISSED_DEG = 90.0


@dataclass(frozen=True)
class Scores:
    mae_deg: float  # over every true source, to its nearest estimate
    c4: float  # the share of blocks whose own MAE is at most 4 degrees
    c8: float
    counted: float  # the share of blocks whose count is right
    standard_error_deg: float  # of the MAE, taking blocks as independent

    COLUMNS = ("MAE", "Standard error", "C4", "C8", "Count right")

    @property
    def row(self) -> list[float]:
        return [self.mae_deg, self.standard_error_deg, self.c4, self.c8, self.counted]

    @classmethod
    def of(cls, truth: np.ndarray, estimates: np.ndarray) -> "Scores":
        """From (..., sources) and (..., slots) azimuths in degrees, NaN for none. Blocks of no source are left out."""
        true_count = count_of(truth)
        truth, estimates, true_count = truth[true_count > 0], estimates[true_count > 0], true_count[true_count > 0]
        nearest = np.fmin.reduce(abs(truth[..., None] - estimates[:, None]), axis=-1)
        errors = np.where(np.isnan(truth), 0, np.nan_to_num(nearest, nan=_MISSED_DEG)).sum(axis=-1)
        by_block = errors / true_count
        return cls(
            float(errors.sum() / true_count.sum()),
            float((by_block <= 4).mean()),
            float((by_block <= 8).mean()),
            float((count_of(estimates) == true_count).mean()),
            float(by_block.std() / np.sqrt(len(by_block))),
        )


def count_of(azimuths: np.ndarray) -> np.ndarray:
    return np.isfinite(azimuths).sum(axis=-1)


def plot_counts(axes: Any, counts: dict[str, np.ndarray]) -> None:
    """A histogram of each named array of counts, side by side."""
    axes.hist([values.ravel() for values in counts.values()], np.arange(5) - 0.5, density=True, label=list(counts))
    axes.set(xlabel="Count", ylabel="Share", xticks=range(4), ylim=(0, 1))
    axes.legend(fontsize="x-small")
