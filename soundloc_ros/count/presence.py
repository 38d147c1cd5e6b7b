"""Is a track a source that is sounding now, or an echo, an alias, or a talker who has stopped?"""

import math

import numpy as np

from soundloc_ros.circle import turn
from soundloc_ros.count.history import (
    AZIMUTH_STD,
    BRIEF,
    COMPANY,
    CONFIDENCE,
    FREQUENCY,
    FREQUENCY_SQUARED,
    LASTING,
    LEVEL_GAP,
    LONG,
    MEDIUM,
    NOW,
    SCATTER,
    SHARE,
    SHORT,
)
from soundloc_ros.jit import Record, kernel
from soundloc_ros.network import Network

FEATURES = 57
SOUNDING, REAL = 0, 1  # the judge's outputs: that the track is a source that sounds now, and one that did of late
_WORTH_OF_HOLDING = 0.02  # of reporting a source through a pause, against reporting one that sounds
_SILENT_SECONDS = 1.2


@kernel
def describe(
    tracks: np.ndarray, totals: np.ndarray, together: np.ndarray, dimensions: int, mics: int, listened: float
) -> tuple[np.ndarray, np.ndarray]:
    """The slots of the tracks that could be sounding, and their (tracks, FEATURES)."""
    slots, features, count = np.empty(len(tracks), np.int64), np.empty((len(tracks), FEATURES), np.float32), 0
    for slot, track in enumerate(tracks):
        if track.size == 0 or track.quiet[0] > _SILENT_SECONDS:
            continue
        setting = (
            1.0 * (dimensions == 1),
            1.0 * (dimensions == 2),
            math.log(min(mics, 16)),
            math.log(min(listened, 3)),
        )
        company = _company(tracks, slot, together, 0) + _company(tracks, slot, together, 1)
        values = _own(track) + _rivals(tracks, slot, totals) + company + setting
        for index in range(FEATURES):
            features[count, index] = values[index]
        slots[count] = slot
        count += 1
    return slots[:count], features[:count]


@kernel
def _own(track: Record) -> tuple[float, ...]:
    """Its support, and what its candidates were like."""
    support, means = track.support, track.means
    return (
        _log(support[NOW]),
        _log(support[BRIEF]),
        _log(support[SHORT]),
        _log(support[MEDIUM]),
        _log(support[LONG]),
        _log(support[LASTING]),
        _log(track.peak),
        _log(track.size),
        min(track.quiet[0], 1.5),
        min(track.quiet[1], 1.5),
        min(track.quiet[2], 1.5),
        math.log(min(track.age, 4.0)),
        math.log(1.01 - track.confidence),
        track.level_gap,
        means[SHARE],
        means[LEVEL_GAP],
        means[FREQUENCY],
        math.sqrt(max(means[FREQUENCY_SQUARED] - means[FREQUENCY] ** 2, 0.0)),
        math.log(1.01 - min(means[CONFIDENCE], 1.0)),
        math.log(means[AZIMUTH_STD] + 1e-3),
        math.log(means[SCATTER] + 3e-3),
        math.log(track.azimuth_variance),
        _log(abs(track.speed)),
        track.elevation,
    )


@kernel
def _rivals(tracks: np.ndarray, slot: int, totals: np.ndarray) -> tuple[float, ...]:
    """Everything else that was heard: in all, at its strongest, beside this track and near it."""
    track, support = tracks[slot], tracks[slot].support
    strongest_short = strongest_lasting = beside_short = beside_long = near_brief = near_long = 0.0
    to_stronger = math.pi
    for other_slot, other in enumerate(tracks):
        if other.size == 0 or other_slot == slot:
            continue
        apart = abs(turn(track.azimuth, other.azimuth)) * math.cos(other.elevation)
        strongest_short = max(strongest_short, other.support[SHORT])
        strongest_lasting = max(strongest_lasting, other.support[LASTING])
        if apart < math.radians(10):
            beside_short, beside_long = max(beside_short, other.support[SHORT]), max(beside_long, other.support[LONG])
        elif apart < math.radians(30):
            near_brief, near_long = max(near_brief, other.support[BRIEF]), max(near_long, other.support[LONG])
        if other.support[LONG] > support[LONG]:
            to_stronger = min(to_stronger, abs(apart))
    return (
        _log(totals[NOW] - support[NOW]),
        _log(totals[SHORT] - support[SHORT]),
        _log(totals[LONG] - support[LONG]),
        _log(totals[LASTING] - support[LASTING]),
        _log(strongest_short),
        _log(strongest_lasting),
        _log(beside_short),
        _log(beside_long),
        1.0 * (beside_short > support[SHORT]),
        1.0 * (beside_long > support[LONG]),
        _log(near_brief),
        _log(near_long),
        math.log(to_stronger + 0.05),
    )


@kernel
def _company(tracks: np.ndarray, slot: int, together: np.ndarray, span: int) -> tuple[float, ...]:
    """How much it sounds alone, and the stronger track that it most sounds with, whose echo or alias it may be."""
    track, memory = tracks[slot], COMPANY[span]
    parent, likeness, own = track, 0.0, track.support[memory] + 1e-9
    for other_slot, other in enumerate(tracks):
        if other.size and other.support[memory] > own:
            cosine = together[span, slot, other_slot] / math.sqrt(other.support[memory] * own)
            if cosine > likeness:
                parent, likeness = other, cosine
    return (
        _log(track.alone[span]),
        likeness,
        likeness * math.sqrt(parent.support[memory] / own),
        _log(parent.support[memory]) - _log(own),
        _log(parent.support[BRIEF]) - _log(track.support[BRIEF]),
        abs(turn(track.azimuth, parent.azimuth)),
        track.elevation - parent.elevation,
        track.means[CONFIDENCE] - parent.means[CONFIDENCE],
    )


def by_judge(judge: Network, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each track, the chance that it is real, and the odds in favour of reporting it."""
    chances = judge.predict(features)
    sounding, real = chances[:, SOUNDING], chances[:, REAL]
    return real, (sounding + _WORTH_OF_HOLDING * (real - sounding)) / (1 - real + 1e-6)


def by_support(tracks: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same for methods with no learnt judge: enough recent support, and a fair share of all there was."""
    recent = tracks["support"][:, MEDIUM]
    odds = (recent / (1.5 + 0.08 * totals[MEDIUM])) ** 3 * (tracks["support"][:, LONG] / 3).clip(max=1) ** 3
    odds *= tracks["quiet"][:, 0] < 0.65
    return (odds / (1 + odds)).astype(np.float32), odds


@kernel
def _log(support: float) -> float:
    return math.log(max(support, 0.0) + 0.1)
