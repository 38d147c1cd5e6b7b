"""Random arrays, rooms and scenes, more varied than any one robot meets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import fft
from scipy.spatial.distance import pdist

from soundloc_ros.arrays.manifolds import RigidSphere
from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.doa import unit_vectors, wrap
from soundloc_ros.framing import RATE
from soundloc_ros.lab import sounds
from soundloc_ros.lab.examples import Example
from soundloc_ros.lab.rooms import Room
from soundloc_ros.lab.scenes import Source, render
from soundloc_ros.lab.speech import turns

_RUN_IN = 1.0  # s rendered and thrown away, so that the room already rings at the first sample


def varied_examples(
    voices: Sequence[np.ndarray], count: int, seed: int, array: MicArray | None = None
) -> Iterator[Example]:
    """Scenes of twelve seconds, for one array or for all kinds."""
    for index in range(count):
        rng = np.random.default_rng([seed, index])
        yield random_example(array or random_array(rng), voices, rng, seconds=12)


def random_array(rng: np.random.Generator) -> MicArray:
    shape = rng.choice(["ring", "head", "line", "grid", "cloud"], p=[0.52, 0.24, 0.14, 0.04, 0.06])
    if shape == "ring":
        mics = rng.choice([3, 4, 4, 4, 4, 6, 6, 7, 8, 8, 8, 9, 12, 16])
        ring = _between(rng, 0.028, 0.06 if mics < 6 else 0.12) * unit_vectors(np.arange(mics) * 2 * np.pi / mics)
        return MicArray.free_field(np.vstack([ring, np.zeros(3)]) if rng.random() < 0.15 else ring)
    if shape == "line":
        mics = rng.choice([2, 2, 3, 4, 4, 6, 8, 8, 8, 16])
        along = (np.arange(mics) - (mics - 1) / 2) * _between(rng, 0.018, 0.15 if mics == 2 else 0.05)
        return MicArray.free_field(np.outer(along, [0, 1, 0]))
    if shape == "grid":
        cells = np.indices(rng.integers([2, 3, 1], [5, 7, 2]).tolist()).reshape(3, -1).T
        return MicArray.free_field((cells - cells.mean(axis=0))[:, rng.permutation(3)] * rng.uniform(0.025, 0.05))
    mics = rng.choice([4, 6, 8, 8, 8, 8, 12, 16])
    if shape == "cloud":
        while pdist(cloud := rng.uniform(-1, 1, (mics, 3))).min() < 0.3:
            pass
        return MicArray.free_field(cloud * _between(rng, 0.03, 0.12))
    azimuths = (np.arange(mics) + rng.uniform(-0.35, 0.35, mics)) * 2 * np.pi / mics
    elevations = rng.uniform(-0.3, 1.0, mics) * (rng.random() < 0.75)
    return MicArray.rigid_sphere(_between(rng, 0.04, 0.11) * unit_vectors(azimuths, elevations))


def as_built(array: MicArray, rng: np.random.Generator) -> MicArray:
    """With its microphones slightly misplaced, in air of another temperature. A measured array stays as it is."""
    if not hasattr(array.manifold, "positions"):
        return array
    positions = (array.positions + rng.normal(0, _between(rng, 2e-4, 1.2e-3), (array.mics, 3))) * rng.normal(1, 0.01)
    return (MicArray.rigid_sphere if isinstance(array.manifold, RigidSphere) else MicArray.free_field)(positions)


def random_room(array: MicArray, rng: np.random.Generator) -> Room:
    rt60 = _between(rng, 0.2, 1.0) if rng.random() < 0.96 else 0.08
    size = np.append(rng.uniform(4, 9, 2), rng.uniform(2.4, 3.4)) * (rng.uniform(1, 1.5) if rt60 > 0.6 else 1)
    origin = np.append(rng.uniform(1.2, size[:2] - 1.2), rng.uniform(0.5, 1.6))
    if rng.random() < 0.25:
        origin[0] = _between(rng, 0.2, 1.0)
    if rng.random() < 0.35:
        return Room(array, tuple(size), tuple(origin), rt60)
    walls, pieces = rng.lognormal(0, 0.7, 6), rng.integers(8)
    furniture = unit_vectors(rng.uniform(-np.pi, np.pi, pieces), rng.uniform(-0.9, 0.3, pieces))
    furniture *= np.exp(rng.uniform(np.log(0.15), np.log(2.5), (pieces, 1)))
    scatterers = tuple(map(tuple, np.column_stack([furniture, rng.uniform(-0.5, 0.5, pieces)])))
    return Room(array, tuple(size), tuple(origin), rt60, rng.uniform(1, 2), tuple(walls / walls.mean()), scatterers)


def random_example(
    array: MicArray, voices: Sequence[np.ndarray], rng: np.random.Generator, seconds: float = 9.0
) -> Example:
    samples = int((seconds + _RUN_IN) * RATE)
    room = random_room(as_built(array, rng), rng)
    sources = _random_sources(room, voices, samples, rng)
    spread_db = rng.choice([3, 3, 7])
    audio = np.zeros((samples, array.mics), np.float32)
    for source in sources:
        audio += at_level(render(room, source, rng), source.signal, rng.uniform(-spread_db, spread_db))

    audio += sounds.coloured(room.diffuse_noise(samples, rng), rng, rng.uniform(0.5, 2)) * _gain(-rng.uniform(2, 40))
    audio += rng.standard_normal(audio.shape, np.float32) * _gain(-rng.uniform(20, 55))
    for _ in range(rng.choice([0, 1, 2], p=[0.65, 0.3, 0.05] if sources else [0.2, 0.7, 0.1])):
        fan = _inside(room, _random_fan(samples, rng), samples / RATE)
        audio += at_level(render(room, fan, rng), fan.signal, rng.uniform(-15, 4))
    return Example.of(_through_microphones(audio, rng), array, sources).after(_RUN_IN)


def at_level(heard: np.ndarray, signal: np.ndarray, level_db: float) -> np.ndarray:
    """Scaled so that the microphones hear the source's signal at this level."""
    return heard * np.float32(_gain(level_db) * signal.std() / (heard.std() + 1e-20))


def _random_sources(room: Room, voices: Sequence[np.ndarray], samples: int, rng: np.random.Generator) -> list[Source]:
    count = rng.choice(5, p=[0.1, 0.24, 0.35, 0.23, 0.08])
    mouths, walking, from_the_start = rng.random(3) < (0.55, 0.15, 0.3)
    longest_pause = float(rng.choice([0.2, 0.5, 2.0, 2.0, 2.0, 5.0]))
    sources: list[Source] = []
    for _ in range(200):
        if len(sources) == count:
            break
        azimuth = rng.uniform(-180, 180)
        if sources and rng.random() < 0.16:
            azimuth = sources[-1].azimuth_deg + rng.uniform(16, 30)
        elevation = rng.uniform(-8, 30) if rng.random() < 0.75 else rng.uniform(-35, 70)
        speed = rng.uniform(-35, 35) if walking and rng.random() < 0.8 else 0.0
        turned = rng.normal(0, 55) if mouths else None
        place = _inside(
            room,
            Source(
                np.empty(0), azimuth, elevation, _between(rng, 0.5, 3.0) if rng.random() < 0.95 else 0.3, speed, turned
            ),
            samples / RATE,
        )
        if place.distance < 0.3 or any(_azimuth_gap_deg(room.array, place, other) < 15 for other in sources):
            continue
        start = rng.uniform(0, 1) if from_the_start else rng.uniform(1, 4.5)
        speech = turns(voices[int(rng.integers(len(voices)))], samples, rng, start, pause=(0.2, longest_pause))
        sources.append(replace(place, signal=speech if rng.random() < 0.9 else sounds.events(samples, rng)))
    return sources


def _random_fan(samples: int, rng: np.random.Generator) -> Source:
    """At times it spins up part of the way through, or it belongs to the room and the head turns."""
    spins_up, in_the_room = rng.random(2) < (0.2, 0.15)
    since_start = np.arange(samples) / RATE - rng.uniform(1.5, 6)
    signal = sounds.fan(samples, rng) * (np.clip(since_start / _between(rng, 0.05, 1), 0, 1) if spins_up else 1)
    speed = rng.uniform(-100, 100) if in_the_room else 0.0
    return Source(signal, rng.uniform(-180, 180), rng.uniform(-50, 20), _between(rng, 0.2, 1.5), speed)


def _inside(room: Room, source: Source, seconds: float = 0.0) -> Source:
    """Brought nearer, if its path would leave the room."""
    path = source.direction(np.linspace(0, seconds, 20))
    clearance = np.where(path > 0, np.subtract(room.size, room.origin), room.origin) - 0.1
    return replace(source, distance=min(source.distance, (clearance / (abs(path) + 1e-9)).min()))


def _azimuth_gap_deg(array: MicArray, first: Source, second: Source) -> float:
    (x1, y1, _), (x2, y2, _) = array.fold.apply(np.array([first.direction(), second.direction()]))
    return float(np.degrees(abs(wrap(np.arctan2(y1, x1) - np.arctan2(y2, x2)))))


def _through_microphones(audio: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Unequal capsules and ports, and at times a narrow band or clipping."""
    frequencies, mics = fft.rfftfreq(len(audio), 1 / RATE), audio.shape[1]
    knots = np.linspace(0, RATE / 2, 7)
    ripple = rng.normal(0, rng.choice([0.0, 0.04, 0.12]), (mics, 7, 2)) @ [1, 1j] * np.sqrt(knots / knots[-1])
    capsules = np.exp(ripple + rng.normal(0, rng.uniform(0.02, 0.15), (mics, 1)))
    gains = np.stack([np.interp(frequencies, knots, capsule) for capsule in capsules], axis=1)
    if rng.random() < 0.06:
        gains[frequencies > rng.uniform(3600, 6000)] *= 1e-3
    audio = fft.irfft(fft.rfft(audio, axis=0) * gains.astype(np.complex64), len(audio), axis=0)
    return np.clip(audio / abs(audio).max() * (_between(rng, 2, 20) if rng.random() < 0.05 else 1), -1, 1)


def _between(rng: np.random.Generator, low: float, high: float) -> float:
    """Uniform in the logarithm."""
    return float(low * (high / low) ** rng.random())


def _gain(level_db: float) -> float:
    return 10 ** (level_db / 20)
