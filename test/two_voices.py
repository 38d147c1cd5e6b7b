"""A small scene with a known answer, for tests of what carries audio in and results out."""

import signal
import subprocess
import sys
from functools import cache

import numpy as np

from soundloc_ros.api import load_array
from soundloc_ros.doa import unit_vectors

AZIMUTHS_DEG = (40, -110)
SOUNDLOC = (sys.executable, "-m", "soundloc_ros.cli")


@cache
def scene(rate=16000, array="hrp2_head"):
    """Three seconds on a 16-bit grid: bursts of noise from one direction, and then from another."""
    rng, time = np.random.default_rng(0), np.arange(3 * rate) / rate
    frequencies = np.fft.rfftfreq(len(time), 1 / rate)
    coarse = np.arange(0, 8001, 10.0)
    responses = load_array(array).manifold.response(unit_vectors(np.radians(AZIMUTHS_DEG)), coarse)
    responses = responses[np.rint(frequencies / 10).astype(int).clip(max=800)] * (frequencies < 7900)[:, None, None]
    bursts = [(start < time) & (time < start + 1) & (time % 0.2 < 0.1) for start in (0.4, 1.8)]
    spectra = np.fft.rfft(0.05 * rng.standard_normal((2, len(time))) * bursts)
    audio = np.fft.irfft(np.einsum("sf,fsm->fm", spectra, responses), axis=0)
    return (np.rint(32768 * audio + 10 * rng.standard_normal(audio.shape)) / 32768).astype(np.float32)


def assert_found(azimuths_deg):
    """Both directions are there, and nothing else is."""
    errors = abs(np.subtract.outer(list(azimuths_deg), AZIMUTHS_DEG))
    assert errors.size and errors.min(axis=0).max() < 5 and errors.min(axis=1).max() < 10


def interruptible():
    """A `preexec_fn`: a shell's background jobs, and so their children, ignore SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def run_capped(*words, file_bytes=None, **options):
    """The command in 1.5 GiB of address space and 30 s of CPU. A limit on file size stands in for a full disk."""
    limits = "ulimit -v 1572864 -t 30; "
    if file_bytes:  # Python would leave .pyc files that are cut short, and fail on them ever after
        limits += f"ulimit -f {file_bytes // 1024}; export PYTHONDONTWRITEBYTECODE=1; "
    command = ["bash", "-c", limits + 'exec "$@"', "bash", *SOUNDLOC, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, **options)
