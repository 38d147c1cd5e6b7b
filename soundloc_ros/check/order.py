"""Which channel belongs to which microphone. In an order, microphone `m` is the recording's column `order[m]`."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

from soundloc_ros.arrays.grid import Grid
from soundloc_ros.arrays.manifolds import SPEED_OF_SOUND, FreeField
from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.check.geometry import spacings, symmetries
from soundloc_ros.check.search import OrderSearch
from soundloc_ros.check.talk import Talk, coherence, real_rows
from soundloc_ros.doa import angles, unit_vectors, wrap

AZIMUTH_TOLERANCE = np.radians(20)  # people place themselves by eye

_CLEARLY_WORSE = 1.03  # times the least misfit
_MOST_TERMS, _FEWEST_BINS = 4000, 16  # terms are pairs of microphones times bins
_HIGHEST_HZ, _MOST_WAVELENGTHS = 6000.0, 3.5  # across the array; more would need a finer grid
_JUDGED = 4  # candidates of each kind
_WAVES = 3  # talkers and strong echoes, in each half of the recording
_LOAD = 0.05
_BODIES = (1.3, 1.6)  # sound goes round a body, so microphones on one seem this much further apart


def best_order(talk: Talk, array: MicArray) -> np.ndarray:
    """Of the orders that fit about as well as any, the one that moves the fewest channels."""
    talk, directions = _band(talk, array), _directions(array)
    search, judge = OrderSearch(talk, array, directions), _Judge(talk, array, directions)
    turns, present = symmetries(array), tuple(range(array.mics))

    def shortlist(orders: Sequence[np.ndarray]) -> list[tuple[int, ...]]:
        plainest = {tuple(min(order[turns], key=_moved)) for order in orders}
        return sorted(plainest, key=lambda order: search.misfit(np.array(order)))[:_JUDGED]

    misfits = {order: judge.misfit(np.array(order)) for order in [present, *shortlist(search.candidates())]}
    # The search can stop at a near miss, so the neighbours of its best order and of the present one are judged too.
    for start in sorted({present, min(misfits, key=misfits.__getitem__)}):
        for order in set(shortlist(_near_swaps(np.array(start), array))) - set(misfits):
            misfits[order] = judge.misfit(np.array(order))
    disorder = {order: search.distance_misfit(np.array(order)) for order in misfits}
    least = 2 * min(disorder.values()) + 0.02
    misfits = {order: misfit for order, misfit in misfits.items() if order == present or disorder[order] <= least}
    fitting = [order for order, misfit in misfits.items() if misfit <= _CLEARLY_WORSE * min(misfits.values())]
    best = np.array(min(fitting, key=lambda order: (_moved(order), misfits[order])))
    if _moved(best) and type(array.manifold) is FreeField:
        enlarged = (OrderSearch(talk, MicArray.free_field(size * array.positions), directions) for size in _BODIES)
        if any(body.misfit(np.array(present)) < search.misfit(best) for body in enlarged):
            return np.array(present)
    return best


def oriented(
    talk: Talk, array: MicArray, order: np.ndarray, azimuths: Sequence[float]
) -> tuple[list[np.ndarray], np.ndarray]:
    """The turns and mirrors of `order` that put the talker at `azimuths`, one after another, the likeliest first.

    Also the azimuths at which `order` itself hears the talker.
    """
    directions = _directions(array)
    searches = [OrderSearch(part, array, directions) for part in _band(talk, array).split(len(azimuths))]
    orders = order[symmetries(array)]
    heard = angles(np.array([[search.direction(turned) for search in searches] for turned in orders]))[0]
    errors = abs(wrap(heard - angles(array.fold.apply(unit_vectors(azimuths)))[0])).max(axis=1)
    fitting = np.flatnonzero(errors <= min(AZIMUTH_TOLERANCE, errors.min() + AZIMUTH_TOLERANCE / 2))
    if errors[0] <= AZIMUTH_TOLERANCE:
        fitting = np.union1d(fitting, [0])
    return sorted(orders[fitting], key=_moved), heard[0]


class _Judge:
    """A slower, sharper misfit than the search's.

    It allows a few waves at once, and whitens diffuse sound first. That brings out the small differences between near
    microphones at low frequencies, which tell a swap even where the direct sound reaches both at the same time.
    """

    def __init__(self, talk: Talk, array: MicArray, directions: np.ndarray) -> None:
        self._heard, self._weights = talk.coherences(2)
        diffuse = coherence(array.diffuse_covariance(talk.frequencies))
        powers, shapes = np.linalg.eigh(diffuse)
        self._whitening = (shapes / np.sqrt(powers + _LOAD)[:, None]) @ shapes.conj().swapaxes(1, 2)
        response = array.manifold.response(directions, talk.frequencies)
        self._waves = response / (abs(response) + 1e-12) @ self._whitening.swapaxes(1, 2)  # (bins, directions, mics)
        self._wave_sizes = np.sqrt(self._weights @ (abs(self._waves) ** 2).sum(axis=2) ** 2)
        self._noises = [self._whitening @ diffuse @ self._whitening, self._whitening @ self._whitening]

    def misfit(self, order: np.ndarray) -> float:
        whitened = self._whitening @ self._heard[..., order[:, None], order] @ self._whitening
        stretches = zip(whitened, self._weights, self._wave_sizes, strict=True)
        return sum(self._unexplained(*stretch) for stretch in stretches if stretch[1].any())

    def _unexplained(self, heard: np.ndarray, weights: np.ndarray, wave_sizes: np.ndarray) -> float:
        """Matching pursuit, with powers that are the same in every bin and never negative."""
        scale, parts = np.sqrt(weights)[:, None, None], list(self._noises)
        target = real_rows((heard * scale)[None])[0]
        while True:
            rows = real_rows(np.array(parts) * scale)
            rest = target - nnls(rows.T, target)[0].astype(np.float32) @ rows
            if len(parts) == len(self._noises) + _WAVES:
                return float(rest @ rest)
            left = rest.view(np.complex64).reshape(heard.shape) * scale
            turned = self._waves @ left.swapaxes(1, 2)
            matches = np.einsum("fdm,fdm->d", turned.view(np.float32), self._waves.view(np.float32))
            wave = self._waves[:, (matches / wave_sizes).argmax()]
            parts.append(wave[:, :, None] * wave[:, None].conj())


def _band(talk: Talk, array: MicArray) -> Talk:
    highest = min(_HIGHEST_HZ, _MOST_WAVELENGTHS * SPEED_OF_SOUND / spacings(array).max())
    bins = np.flatnonzero(talk.frequencies < highest)
    wanted = max(_MOST_TERMS // (array.mics * (array.mics - 1) // 2), _FEWEST_BINS)
    return talk.in_bins(bins[:: -(-len(bins) // wanted)])


def _directions(array: MicArray) -> np.ndarray:
    return Grid.of(array, 6.0, 12.0).directions


def _moved(order: Sequence[int] | np.ndarray) -> int:
    return int((np.array(order) != np.arange(len(order))).sum())


def _near_swaps(order: np.ndarray, array: MicArray) -> list[np.ndarray]:
    """`order` with each microphone swapped for one of its five nearest."""
    swapped = []
    for mic, nearest in enumerate(spacings(array).argsort(axis=1)[:, 1:6]):
        for other in nearest:
            swapped.append(order.copy())
            swapped[-1][[mic, other]] = order[[other, mic]]
    return swapped
