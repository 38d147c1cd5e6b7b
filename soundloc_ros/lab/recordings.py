"""A user's own recordings, each with a label file beside it, as examples to train on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.signal import resample_poly

from soundloc_ros.api import locate
from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.audio.files import AudioFile, read_audio
from soundloc_ros.doa import unit_vectors
from soundloc_ros.errors import InputError
from soundloc_ros.framing import RATE
from soundloc_ros.lab.examples import STEP, Example
from soundloc_ros.lab.labels import Label, read_labels
from soundloc_ros.lab.scoring import Score
from soundloc_ros.stft import HIGHEST_RATE, LOWEST_RATE

SHORTEST_SECONDS, LONGEST_SECONDS = 1.0, 600.0
MOST_SOURCES = 64
_ROUNDING_SECONDS = 1.0  # a label may end this long after its recording
_ENOUGH_REPORTS, _LEAST_AGREEING = 20, 0.3  # of the shipped model's, with the labels


class Recordings:
    """Every WAV or FLAC file below a folder. All are checked at once, and each is read only when its turn comes."""

    def __init__(self, folder: Path, array: MicArray) -> None:
        if not folder.is_dir():
            raise InputError(f"there is no folder {folder}")
        self._array = array
        self._labels = {audio: self._checked(audio, labels) for audio, labels in _pairs(folder)}

    def __len__(self) -> int:
        return len(self._labels)

    def __iter__(self) -> Iterator[Example]:
        score = Score()
        for path, sources in self._labels.items():
            audio, rate = read_audio(path, LONGEST_SECONDS)
            audio = np.nan_to_num(self._array.select(audio), posinf=0, neginf=0)
            audio = resample_poly(audio, RATE, rate, padtype="edge")
            example = Example(audio, self._array, *_truth(sources, len(audio) // round(STEP * RATE)))
            heard = locate(audio, replace(self._array, channels=None), rate=RATE)
            score.add(example.truth(), [block.doas for block in heard])
            yield example
        agreeing = [right for _, right in score.verdicts]
        if len(agreeing) >= _ENOUGH_REPORTS and np.mean(agreeing) < _LEAST_AGREEING:
            raise InputError(
                f"only {np.mean(agreeing):.0%} of what is heard in the recordings lies where the labels say: azimuths "
                "are degrees counter-clockwise from +x, and `soundloc check` tests the array"
            )

    def _checked(self, audio: Path, label_file: Path) -> list[list[Label]]:
        """Each source's labels, in time order."""
        with AudioFile(audio) as file:
            try:
                self._array.check_channels(file.channels)
            except InputError as error:
                raise InputError(f"{audio}: {error}") from error
            if not LOWEST_RATE <= file.rate <= HIGHEST_RATE:
                raise InputError(f"{audio}: the sample rate must be between {LOWEST_RATE} and {HIGHEST_RATE} Hz")
            seconds = (file.samples or sum(map(len, file.chunks()))) / file.rate
        if not SHORTEST_SECONDS <= seconds <= LONGEST_SECONDS:
            raise InputError(
                f"{audio} lasts {seconds:.1f} s; the limits are {SHORTEST_SECONDS:g} to {LONGEST_SECONDS:g} s"
            )
        sources: dict[str, list[Label]] = {}
        for label in sorted(read_labels(label_file), key=lambda label: label.start):
            if label.start >= seconds or label.end > seconds + _ROUNDING_SECONDS:
                raise InputError(
                    f"{label_file}, line {label.line}: it ends at {label.end:g} s, but the audio lasts {seconds:.1f} s"
                )
            sources.setdefault(label.source, []).append(label)
        if len(sources) > MOST_SOURCES:
            raise InputError(f"{label_file} has over {MOST_SOURCES} sources: name one that moves in a `source` column")
        for labels in sources.values():
            for first, second in pairwise(labels):
                if second.start < first.end - STEP:
                    raise InputError(f"{label_file}: lines {first.line} and {second.line} are one source, and overlap")
        return list(sources.values())


def _pairs(folder: Path) -> list[tuple[Path, Path]]:
    """Each recording with its label file. Neither may be alone: a slip in a name would silently lose data."""
    files = sorted(path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
    recordings = [path for path in files if path.suffix.lower() in (".wav", ".flac")]
    tables = {path.with_suffix(".csv"): path for path in files if path.suffix.lower() == ".csv"}
    if not recordings:
        raise InputError(f"{folder} holds no WAV or FLAC recordings")
    wanted = {path.with_suffix(".csv"): path for path in recordings}
    if lone := sorted(wanted.keys() - tables.keys()):
        raise InputError(f"{wanted[lone[0]]} has no labels: write {lone[0].name} beside it")
    if lone := sorted(tables.keys() - wanted.keys()):
        raise InputError(f"{tables[lone[0]]} has no WAV or FLAC recording of the same name")
    return [(path, tables[path.with_suffix(".csv")]) for path in recordings]


def _truth(sources: Sequence[Sequence[Label]], steps: int) -> tuple[np.ndarray, np.ndarray]:
    """An example's `directions` and `sounding`. A source stays where it was while it pauses."""
    times = (np.arange(steps) + 0.5) * STEP
    directions, sounding = np.empty((steps, len(sources), 3)), np.empty((steps, len(sources)), bool)
    for index, labels in enumerate(sources):
        rows = [(label.start, label.end, label.azimuth_deg, label.elevation_deg) for label in labels]
        start, end, azimuth, elevation = np.transpose(rows)
        latest = np.maximum(np.searchsorted(start, times, side="right") - 1, 0)
        directions[:, index] = unit_vectors(np.radians(azimuth[latest]), np.radians(elevation[latest]))
        sounding[:, index] = (start[latest] <= times) & (times < end[latest])
    return directions, sounding
