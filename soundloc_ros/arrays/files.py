"""Array files: ROS 2 parameter files with an `array` section."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from soundloc_ros.arrays.mic_array import MicArray

PRESETS = Path(__file__).parent / "presets"


def load_array(source: str | Path) -> MicArray:
    """From a preset's name or a file's path."""
    preset = PRESETS / f"{source}.yaml"
    path = preset if preset.is_file() else Path(source)
    return array_from(yaml.safe_load(path.read_bytes())["/**"]["ros__parameters"]["array"], path.parent)


def array_from(description: Mapping[str, Any], folder: Path) -> MicArray:
    """From the keys of an `array` section. A relative `file` is looked for in `folder`."""
    positions = np.column_stack([description[axis] for axis in "xyz"]).astype(float)
    model = MicArray.rigid_sphere if description["model"] == "rigid_sphere" else MicArray.free_field
    return MicArray(positions, model(positions).manifold, tuple(description.get("channels", ())) or None)
