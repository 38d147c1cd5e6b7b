"""What each track remembers of its support, from which its presence is judged."""

import math

import numpy as np

from soundloc_ros.circle import turn
from soundloc_ros.jit import Record, kernel

MEMORIES = (0.02, 0.1, 0.25, 0.6, 2.0, 8.0)  # s
NOW, BRIEF, SHORT, MEDIUM, LONG, LASTING = range(len(MEMORIES))
# The memories of who sounds with whom. The shorter one shows an echo that has moved into a departed talker's track.
COMPANY = (LONG, LASTING)
HEARD_ABOVE = (0.3, 1.0, 3.0)  # support in one block
# Means that are weighted by support, over the LASTING memory.
SHARE, LEVEL_GAP, FREQUENCY, FREQUENCY_SQUARED, CONFIDENCE, AZIMUTH_STD, ELEVATION_STD, SCATTER = range(8)
HISTORY_FIELDS = [
    ("support", float, len(MEMORIES)),
    ("quiet", float, len(HEARD_ABOVE)),  # s since a block had that much support
    ("means", float, 8),
    ("alone", float, len(COMPANY)),  # support in blocks that it had to itself
    ("peak", float),
    ("age", float),
    ("power", float),  # over the MEDIUM memory, like the next
    ("frequency", float),
    ("confidence", float),  # of its best candidate in this block
    ("level_gap", float),  # dB from this block's loudest candidate
]


@kernel
def forget(track: Record) -> None:
    track.support[:] = 0
    track.quiet[:] = 3.0
    track.means[:] = 0
    track.alone[:] = 0
    track.peak = track.age = track.power = track.frequency = 0.0


@kernel
def absorb(track: Record, other: Record) -> None:
    """Take over the history of a track that turned out to be the same source."""
    for memory in range(len(MEMORIES)):
        track.support[memory] += other.support[memory]
    for level in range(len(HEARD_ABOVE)):
        track.quiet[level] = min(track.quiet[level], other.quiet[level])
    for span in range(len(COMPANY)):
        track.alone[span] += other.alone[span]
    track.peak, track.age = max(track.peak, other.peak), max(track.age, other.age)


@kernel
def remember(
    tracks: np.ndarray,
    candidates: np.ndarray,
    shares: np.ndarray,
    seconds: float,
    totals: np.ndarray,
    together: np.ndarray,
) -> None:
    """Fade the histories by `seconds`, and add this block.

    `totals` is the support of all candidates, clutter too. `together` (COMPANY, slots, slots) sums the products of the
    tracks' support in each block, since an echo rises and falls with its parent.
    """
    fades = np.empty(len(MEMORIES))
    everything, loudest = 0.0, -np.inf
    for doa in candidates:
        everything += doa.support
        loudest = max(loudest, doa.level)
    for memory in range(len(MEMORIES)):
        fades[memory] = math.exp(-seconds / MEMORIES[memory]) if memory != NOW else 0.0
        totals[memory] = totals[memory] * fades[memory] + everything + 1e-9

    for slot, track in enumerate(tracks):
        if track.size == 0:
            continue
        if track.age == 0:
            together[:, slot, :] = 0
            together[:, :, slot] = 0
        for memory in range(len(MEMORIES)):
            track.support[memory] *= fades[memory]
        track.confidence, track.level_gap = 0.0, -40.0
        for index, doa in enumerate(candidates):
            if shares[index, slot] > 0.02:
                _credit(track, doa, shares[index, slot], everything, loudest)
        now = track.support[NOW]
        for level in range(len(HEARD_ABOVE)):
            track.quiet[level] = 0.0 if now > HEARD_ABOVE[level] else track.quiet[level] + seconds
        for span, memory in enumerate(COMPANY):
            track.alone[span] = track.alone[span] * fades[memory] + now * (now / (everything + 0.5)) ** 3
        track.peak = max(track.peak * fades[LASTING], now)
        track.age += seconds

    for slot, track in enumerate(tracks):
        if track.size:
            for other_slot, other in enumerate(tracks):
                both = math.sqrt(track.support[NOW] * other.support[NOW]) if other.size else 0.0
                for span, memory in enumerate(COMPANY):
                    together[span, slot, other_slot] = together[span, slot, other_slot] * fades[memory] + both


@kernel
def _credit(track: Record, doa: Record, share: float, everything: float, loudest: float) -> None:
    support = share * doa.support + 1e-9
    for memory in range(len(MEMORIES)):
        track.support[memory] += support
    level_gap = max(doa.level - loudest, -40.0)
    track.confidence = max(track.confidence, share * doa.confidence)
    track.level_gap = max(track.level_gap, level_gap + 10 * math.log10(share))
    track.power += (10 ** (doa.level / 10) - track.power) * support / track.support[MEDIUM]
    track.frequency += (doa.frequency - track.frequency) * support / track.support[MEDIUM]
    kilohertz = doa.frequency / 1000
    observed = (
        doa.support / (everything + 1e-9),
        level_gap,
        kilohertz,
        kilohertz**2,
        np.float64(doa.confidence),
        np.float64(doa.azimuth_std),
        np.float64(doa.elevation_std),
        abs(turn(track.azimuth, doa.azimuth)),
    )
    for index in range(len(observed)):
        track.means[index] += (observed[index] - track.means[index]) * support / track.support[LASTING]
