"""The search for channel orders that fit a recording.

In each stretch of talk, the coherence between two microphones is that of diffuse sound plus some share of one
direction's. The first gives their distance and the second their delay. For given directions the best order is a
quadratic assignment, so the search takes turns at the two.
"""

import numpy as np

from soundloc_ros.arrays.manifolds import SPEED_OF_SOUND
from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.check.geometry import spacings
from soundloc_ros.check.talk import Talk, coherence, real_rows
from soundloc_ros.jit import kernel

_STRETCH_FRAMES, _MOST_STRETCHES = 48, 12
_STARTS, _RESTARTS = 12, 12


class OrderSearch:
    """In an order, microphone `m` is heard on the recording's column `order[m]`."""

    def __init__(self, talk: Talk, array: MicArray, directions: np.ndarray) -> None:
        self.mics = array.mics
        self._first, self._second = np.triu_indices(array.mics, 1)
        self._heard, self._weights = talk.coherences(min(len(talk.heard) // _STRETCH_FRAMES + 1, _MOST_STRETCHES))
        self.directions = directions
        response = array.manifold.response(self.directions, talk.frequencies).swapaxes(0, 1)
        response /= abs(response) + 1e-12
        self._diffuse = coherence(array.diffuse_covariance(talk.frequencies))[:, self._first, self._second]
        # (directions, bins, pairs): what a wave from each direction adds to the diffuse coherence
        self._waves = np.ascontiguousarray(
            response[..., self._first] * response[..., self._second].conj() - self._diffuse
        )
        self._wave_powers = self._weights @ (abs(self._waves) ** 2).sum(axis=2).T + 1e-12
        self._expected_losses, self._heard_losses = _losses(talk, array)

    def distance_misfit(self, order: np.ndarray) -> float:
        """From 0 to 2: how badly the loss of coherence in reverberation follows the microphones' distances.

        This ignores phase. Real channels differ in timing by tens of microseconds, which for a talker at right angles
        to a line is more than their delays do, and would pass for a wrong order.
        """
        return 1 - float((self._expected_losses * self._heard_losses[order[:, None], order]).sum())

    def misfit(self, order: np.ndarray) -> float:
        """With each stretch's best direction."""
        misfits, _ = self._fit(order)
        return float(misfits.min(axis=1).sum())

    def direction(self, order: np.ndarray) -> np.ndarray:
        """(3,): where one talker would have to be, to explain every stretch."""
        misfits, _ = self._fit(order)
        return self.directions[misfits.sum(axis=0).argmin()]

    def candidates(self) -> list[np.ndarray]:
        """Orders that no swap improves: from the present one, from the distances alone, and from many directions."""
        rng, present = np.random.default_rng(0), np.arange(self.mics)

        def assigned(agreement: np.ndarray, order: np.ndarray) -> np.ndarray:
            return _best_by_swaps(agreement, np.array([order, *(rng.permutation(present) for _ in range(_RESTARTS))]))

        by_distance = assigned(np.multiply.outer(self._expected_losses, self._heard_losses), present)
        best, shares = self._best_waves(present)
        guesses = [(best, shares), self._best_waves(by_distance)]
        level = np.flatnonzero(abs(self.directions[:, 2]) <= max(float(abs(self.directions[:, 2]).min()), 0.3))
        guesses += [(np.full_like(best, start), np.maximum(shares, 0.3)) for start in rng.choice(level, _STARTS)]
        found = {tuple(present)}
        for best, shares in guesses:
            order = by_distance
            for _ in range(4):
                order = assigned(self._agreement(best, shares), order)
                if tuple(order) in found:
                    break
                found.add(tuple(order))
                best, shares = self._best_waves(order)
        return [np.array(order) for order in sorted(found | {tuple(by_distance)})]

    def _fit(self, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(stretches, directions): the squared misfit, and the share of the sound that comes from that direction."""
        rest = self._heard[..., order[self._first], order[self._second]] - self._diffuse
        weighted = real_rows(rest * self._weights[..., None])
        matches = weighted @ real_rows(self._waves).T
        shares = np.clip(matches / self._wave_powers, 0, 1)
        explained = shares * (2 * matches - shares * self._wave_powers)
        return (weighted * real_rows(rest)).sum(axis=1, keepdims=True) - explained, shares

    def _best_waves(self, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        misfits, shares = self._fit(order)
        best = misfits.argmin(axis=1)
        return best, shares[np.arange(len(best)), best]

    def _agreement(self, best: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """(mics, mics, columns, columns): how well each pair of columns matches each pair of microphones."""
        expected = (self._diffuse + shares[:, None, None] * self._waves[best]) * self._weights[..., None]
        pairs = (expected.reshape(-1, len(self._first)).conj().T @ self._heard.reshape(-1, self.mics**2)).real
        agreement = np.zeros((self.mics,) * 4, np.float32)
        agreement[self._first, self._second] = pairs.reshape(-1, self.mics, self.mics)
        return agreement + agreement.transpose(1, 0, 3, 2)


def _losses(talk: Talk, array: MicArray) -> np.ndarray:
    """(2, mics, mics): the coherence that each pair loses, if diffuse and as heard. Of zero mean and unit norm."""
    talk = talk.in_bins(talk.frequencies < 2 * SPEED_OF_SOUND / spacings(array).max())
    covariances = np.array([array.diffuse_covariance(talk.frequencies), talk.covariance(talk.heard & ~talk.onsets)])
    losses = np.maximum(1 - abs(coherence(covariances)) ** 2, 1e-6)
    losses = (losses / losses.mean(axis=(2, 3), keepdims=True)).mean(axis=1)
    pairs = ~np.eye(array.mics, dtype=bool)
    losses = (losses - losses[:, pairs].mean(axis=1)[:, None, None]) * pairs
    return (losses / (np.linalg.norm(losses, axis=(1, 2), keepdims=True) + 1e-9)).astype(np.float32)


@kernel
def _best_by_swaps(agreement: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Climb from each of `starts`, in place, until no swap of two columns adds agreement. Returns the highest."""
    mics, best, best_total = len(agreement), 0, -np.inf
    for index, order in enumerate(starts):
        climbing = True
        while climbing:
            climbing = False
            for a in range(mics):
                for b in range(a):
                    x, y = order[a], order[b]
                    gain = float(agreement[a, b, y, x]) - agreement[a, b, x, y]
                    for other, z in enumerate(order):
                        if other != a and other != b:
                            gain += float(agreement[a, other, y, z]) - agreement[a, other, x, z]
                            gain += float(agreement[b, other, x, z]) - agreement[b, other, y, z]
                    if gain > 1e-5:
                        order[a], order[b], climbing = y, x, True
        total = 0.0
        for a in range(mics):
            for b in range(a):
                total += agreement[a, b, order[a], order[b]]
        if total > best_total + 1e-5:
            best, best_total = index, total
    return starts[best]
