"""Run a built checkout of ODAS (https://github.com/introlab/odas) on samples. It reads and writes files alone."""

import json
import resource
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.framing import RATE

HOP = 128
SLOTS = 4
_PEAK = 0.05  # of full scale; the post-filter's output must not clip


@dataclass(frozen=True)
class Tuning:
    """The defaults are those of ODAS's own file for the ReSpeaker 4-mic array."""

    active: float = 0.3  # the tracker's mean energy for a source that sounds
    inactive: float = 0.15
    separation: str = "dds"  # delay-and-sum, or "dgss" for geometric source separation


@dataclass(frozen=True, eq=False)
class Result:
    """ODAS has `SLOTS` places for tracks. Each has a channel of audio, whichever track holds it."""

    times: np.ndarray  # (hops,) s
    ids: np.ndarray  # (hops, slots); 0 where a slot is empty
    directions: np.ndarray  # (hops, slots, 3)
    activity: np.ndarray  # (hops, slots), 0 to 1
    cpu_seconds: float
    separated: np.ndarray | None = None  # (samples, slots)
    postfiltered: np.ndarray | None = None


def run(
    checkout: Path,
    audio: np.ndarray,
    array: MicArray,
    tuning: Tuning | None = None,
    *,
    separate: bool = False,
    targets: np.ndarray | None = None,
) -> Result:
    """`audio` is (samples, mics) at 16 kHz. With `targets` (sources, 3), ODAS is told the directions, in slot order."""
    program = next(checkout.resolve().glob("**/bin/odaslive"), None)
    if program is None:
        raise SystemExit(f"there is no bin/odaslive under {checkout}: build ODAS first")
    scale = _PEAK * 2**31 / abs(audio).max()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (audio * scale).astype("<i4").tofile(folder / "audio.raw")
        (folder / "odas.cfg").write_text(_entries(_configuration(array, tuning or Tuning(), separate, targets)))
        before = _children_cpu()
        ended = subprocess.run([program, "-s", "-c", "odas.cfg"], cwd=folder, capture_output=True, text=True)
        if ended.returncode:
            raise SystemExit(f"ODAS failed with status {ended.returncode}: {ended.stdout}{ended.stderr}")
        cpu_seconds = _children_cpu() - before
        tracks = _tracks((folder / "tracks.json").read_text())
        sounds = [
            np.fromfile(folder / f"{kind}.raw", "<i4").reshape(-1, SLOTS) / scale
            for kind in ("separated", "postfiltered")
            if separate
        ]
    times = np.arange(1, len(tracks) + 1) * HOP / RATE
    return Result(times, tracks[..., 0].astype(int), tracks[..., 1:4], tracks[..., 4], cpu_seconds, *sounds)


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _tracks(text: str) -> np.ndarray:
    """(hops, slots, 5): id, x, y, z and activity, from JSON objects that follow one another."""
    hops = text.replace("-nan", "0").replace("nan", "0").split("\n}\n")[:-1]
    keys = ("id", "x", "y", "z", "activity")
    return np.array([[[slot[key] for key in keys] for slot in json.loads(hop + "}")["src"]] for hop in hops])


def _entries(group: dict[str, Any]) -> str:
    """In libconfig's syntax."""
    return "".join(f"{name} = {_value(value)};\n" for name, value in group.items())


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{\n{_entries(value)}}}"
    if isinstance(value, list | np.ndarray):
        return f"({', '.join(map(_value, value))})"
    return json.dumps(value) if isinstance(value, str | int) else f"{value:e}"


def _configuration(array: MicArray, tuning: Tuning, separate: bool, targets: np.ndarray | None) -> dict[str, Any]:
    def file(path: str, wanted: bool = True) -> dict[str, Any]:
        return {"interface": {"type": "file", "path": path} if wanted else {"type": "blackhole"}}

    def cone(axis: np.ndarray, full_deg: float, none_deg: float) -> dict[str, Any]:
        return {"direction": axis, "angle": [full_deg, none_deg]}

    def energy(mean: float) -> list[dict[str, float]]:
        return [{"weight": 1.0, "mu": mean, "sigma2": 0.0025}]

    # Search the directions that the array can tell apart.
    front, _, up = array.fold.axes
    search = {
        1: [cone(front, 90.0, 95.0), cone(up, 90.0, 95.0), cone(-up, 90.0, 95.0)],
        2: [cone(up, 90.0, 100.0)],
        3: [cone(up, 180.0, 180.0)],
    }[array.fold.dimensions]
    pcm = {"fS": RATE, "hopSize": HOP, "nBits": 32}
    unused = {"format": "undefined"} | file("", wanted=False)
    # fmt: off
    return {
        "version": "2.1",
        "raw": pcm | {"nChannels": array.mics} | file("audio.raw"),
        "mapping": {"map": list(range(1, array.mics + 1))},
        "general": {
            "epsilon": 1e-20, "nThetas": 181, "gainMin": 0.25,
            "size": {"hopSize": HOP, "frameSize": 2 * HOP},
            "samplerate": {"mu": RATE, "sigma2": 0.01},
            "speedofsound": {"mu": 343.0, "sigma2": 25.0},
            "mics": [{"mu": place, "sigma2": np.zeros(9)} | cone(up, 180.0, 180.0) for place in array.positions],
            "spatialfilters": search,
        },
        "sne": {"b": 3, "alphaS": 0.1, "L": 150, "delta": 3.0, "alphaD": 0.1},
        "ssl": {
            "nPots": 4, "nMatches": 10, "probMin": 0.5, "nRefinedLevels": 1, "interpRate": 4,
            "scans": [{"level": 2, "delta": -1}, {"level": 4, "delta": -1}],
            "potential": unused,
        },
        "sst": {
            "mode": "kalman", "kalman": {"sigmaQ": 0.001},
            "particle": {  # read, though not used
                "nParticles": 1000, "st_alpha": 2.0, "st_beta": 0.04, "st_ratio": 0.5, "ve_alpha": 0.05, "ve_beta": 0.2,
                "ve_ratio": 0.3, "ac_alpha": 0.5, "ac_beta": 0.2, "ac_ratio": 0.2, "Nmin": 0.7,
            },
            "add": "dynamic" if targets is None else "static",
            "target": [
                {"tag": f"target{number}"} | dict(zip("xyz", target, strict=True))
                for number, target in enumerate([] if targets is None else targets)
            ],
            "active": energy(tuning.active), "inactive": energy(tuning.inactive),
            "sigmaR2_prob": 0.0025, "sigmaR2_active": 0.0225, "sigmaR2_target": 0.0025,
            "Pfalse": 0.1, "Pnew": 0.1, "Ptrack": 0.8,
            "theta_new": 0.9, "N_prob": 5, "theta_prob": 0.8,
            "N_inactive": [150, 200, 250, 250], "theta_inactive": 0.9,
            "tracked": {"format": "json"} | file("tracks.json"),
        },
        "sss": {
            "mode_sep": tuning.separation, "mode_pf": "ms", "gain_sep": 1.0, "gain_pf": 1.0,
            "dgss": {"mu": 0.01, "lambda": 0.5},
            "ms": {
                "alphaPmin": 0.07, "eta": 0.5, "alphaZ": 0.8, "thetaWin": 0.3, "alphaWin": 0.3, "maxAbsenceProb": 0.9,
                "Gmin": 0.01, "winSizeLocal": 3, "winSizeGlobal": 23, "winSizeFrame": 256,
            },
            "ss": {"Gmin": 0.01, "Gmid": 0.9, "Gslope": 10.0},
            "separated": pcm | file("separated.raw", separate),
            "postfiltered": pcm | file("postfiltered.raw", separate),
        },
        "classify": {
            "frameSize": 1024, "winSize": 3, "tauMin": 32, "tauMax": 200, "deltaTauMax": 7,
            "alpha": 0.3, "gamma": 0.05, "phiMin": 0.15, "r0": 0.2,
            "category": unused,
        },
    }
    # fmt: on
