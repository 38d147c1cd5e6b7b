"""Dry speech for simulated talkers."""

from pathlib import Path

import numpy as np
from scipy.signal import resample_poly, windows

from soundloc_ros.audio.files import read_audio
from soundloc_ros.errors import InputError
from soundloc_ros.framing import RATE

LONGEST_SECONDS = 7200.0  # of one recording


def load_voices(folder: Path) -> list[np.ndarray]:
    """Each WAV or FLAC recording below `folder`, as (samples,) of unit power at RATE."""
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}")
    voices = []
    for path in sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in (".wav", ".flac")):
        audio, rate = read_audio(path, LONGEST_SECONDS)
        if len(audio) >= rate and audio[:, 0].std() > 0:
            voice = resample_poly(audio[:, 0] - audio[:, 0].mean(), RATE, rate)
            voices.append(voice / voice.std())
    if not voices:
        raise InputError(f"{folder} holds no WAV or FLAC speech of a second or more")
    return voices


def excerpt(voice: np.ndarray, samples: int, rng: np.random.Generator) -> np.ndarray:
    """(samples,) from a random place, with soft ends. A short recording repeats."""
    start = rng.integers(max(len(voice) - samples, 0) + 1)
    return np.resize(voice[start:], samples) * windows.tukey(samples, min(0.02 * RATE / samples, 1))


def turns(
    voice: np.ndarray,
    samples: int,
    rng: np.random.Generator,
    start: float = 0.5,
    talk: tuple[float, float] = (1.0, 4.0),
    pause: tuple[float, float] = (0.3, 2.5),
) -> np.ndarray:
    """(samples,): one side of a conversation. `talk` and `pause` are ranges of seconds."""
    signal, at = np.zeros(samples, np.float32), int(start * RATE)
    while at < samples:
        utterance = excerpt(voice, int(rng.uniform(*talk) * RATE), rng)[: samples - at]
        signal[at : at + len(utterance)] = utterance
        at += len(utterance) + int(rng.uniform(*pause) * RATE)
    return signal
