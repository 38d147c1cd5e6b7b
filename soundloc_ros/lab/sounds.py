"""Synthetic sounds other than speech, each of unit power while it sounds."""

import numpy as np
from scipy import fft
from scipy.signal import windows

from soundloc_ros.framing import RATE


def coloured(signal: np.ndarray, rng: np.random.Generator, slope: float, ripple_db: float = 3.0) -> np.ndarray:
    """(samples, ...) with power falling as frequency ** -slope, and a smooth random ripple."""
    frequencies = fft.rfftfreq(len(signal), 1 / RATE)
    ripple = np.interp(np.sqrt(frequencies), np.linspace(0, 90, 12), rng.normal(0, ripple_db, 12))
    gains = (np.maximum(frequencies, 100) ** (-slope / 2) * 10 ** (ripple / 20)).astype(np.float32)
    shaped = fft.irfft((fft.rfft(signal, axis=0).T * gains).T, len(signal), axis=0)
    return shaped / shaped.std()


def fan(samples: int, rng: np.random.Generator) -> np.ndarray:
    """Steady noise, at times with its blades' tones, and a speed that wavers."""
    time = np.arange(samples) / RATE
    sound = coloured(rng.standard_normal(samples), rng, rng.uniform(0, 1.8))
    waver = np.sin(2 * np.pi * rng.uniform(0.1, 1) * time)
    if rng.random() < 0.4:
        phase = 2 * np.pi * rng.uniform(90, 600) * np.cumsum(1 + rng.uniform(0, 0.004) * waver) / RATE
        sound += sum(rng.exponential(0.5) * np.sin(harmonic * phase) for harmonic in range(1, 7))
    sound *= 1 + rng.choice([0, 0, 0.1]) * waver
    return sound / sound.std()


def clap(rng: np.random.Generator) -> np.ndarray:
    time = np.arange(RATE // 16) / RATE
    burst = coloured(rng.standard_normal(len(time)), rng, rng.uniform(-0.3, 1), 5) * np.exp(
        -time / rng.uniform(0.002, 0.012)
    )
    return burst / burst[: RATE // 50].std()


def bark(rng: np.random.Generator) -> np.ndarray:
    """A short, rough, gliding harmonic call."""
    samples = int(rng.uniform(0.08, 0.35) * RATE)
    pitch = rng.uniform(200, 800) * (1 + rng.uniform(-0.4, 0.4) * np.sin(np.linspace(0, 2.5, samples)))
    pulses = np.diff(np.floor(np.cumsum(pitch) / RATE), prepend=0)
    call = pulses / pulses.std() + rng.uniform(0.05, 1) * rng.standard_normal(samples)
    return coloured(call - call.mean(), rng, rng.uniform(0.5, 2.5), 6) * windows.tukey(samples, rng.uniform(0.1, 0.6))


def hiss(rng: np.random.Generator) -> np.ndarray:
    samples = int(rng.uniform(0.05, 0.5) * RATE)
    return coloured(rng.standard_normal(samples), rng, rng.uniform(-0.5, 1.5)) * windows.tukey(samples, 0.05)


def events(samples: int, rng: np.random.Generator) -> np.ndarray:
    """Claps, barks or hisses, in quick succession or seconds apart."""
    make, longest_gap = (clap, bark, hiss)[rng.integers(3)], rng.choice([0.4, 6, 6])
    signal, at = np.zeros(samples), int(rng.uniform(0.3, 4) * RATE)
    while at < samples:
        event = make(rng)[: samples - at]
        signal[at : at + len(event)] = event
        at += len(event) + int(rng.uniform(0.05, longest_gap) * RATE)
    return signal
