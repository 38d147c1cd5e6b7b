"""Settings of Guo, Zhu and Cheng's method."""

from dataclasses import dataclass

from soundloc_ros.settings.schema import setting


@dataclass(frozen=True)
class CicsSettings:
    selector: str = setting(
        "svm", "Choose points by the trained SVM, or by fixed thresholds alone.", choices=("svm", "threshold")
    )
    model: str = setting("", "A file from `soundloc train cics`. Empty for the SVM that is shipped.")
    top_share: float = setting(
        0.05, "The SVM sees this share of the points: those whose power rose most.", (0.001, 0.5)
    )
    threshold_db: float = setting(4.0, "The rise in power that the `threshold` selector asks for.", (0.1, 40))
    previous_limit_db: float = setting(
        15.0, "Drop a point if the frame before it was this far above its frequency's typical power.", (-40, 40)
    )
    vertical_bins: int = setting(2, "Keep only runs of at least this many points, adjacent in frequency.", (1, 20))
