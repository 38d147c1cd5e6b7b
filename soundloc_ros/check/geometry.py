"""What an array's shape lets it resolve."""

import numpy as np

from soundloc_ros.arrays.fold import Fold
from soundloc_ros.arrays.grid import Grid
from soundloc_ros.arrays.manifolds import SPEED_OF_SOUND
from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.doa import angles, unit_vectors

_TABLE_HZ = np.array([500.0, 1000.0, 2000.0, 4000.0])
_ALIKE = 0.9  # the squared cosine between two responses that noise will confuse


def spacings(array: MicArray) -> np.ndarray:
    """(mics, mics), m."""
    return np.linalg.norm(array.positions[:, None] - array.positions, axis=2)


def symmetries(array: MicArray) -> np.ndarray:
    """(count, mics): the renumberings that amount to turning or mirroring the whole array. The first changes none."""
    distances = spacings(array)
    tolerance = 0.1 * distances[distances > 0].min()
    orders = np.empty((1, 0), int)
    for mic in range(array.mics):
        which, choice = np.nonzero((abs(distances[orders] - distances[mic, :mic, None]) < tolerance).all(axis=1))
        orders = np.column_stack([orders[which], choice])
    return orders


def beam_widths(array: MicArray, frequencies: np.ndarray) -> np.ndarray:
    """(frequencies, looks), degrees: the half-power width in azimuth of a delay-and-sum beam. Infinite if it has none.

    The looks are level ones, every 15 degrees round the side that the array reports.
    """
    level = unit_vectors(np.radians(np.arange(360)))
    known = array.manifold.covers(unit_vectors(angles(level)[0], np.clip(0, *array.manifold.elevations)))
    looks = np.flatnonzero(known & (np.arange(360) % 15 == 0)) if known[::15].any() else np.array([0])
    response = _unit_response(array, level, frequencies)
    beams = abs(response[:, looks].conj() @ response.swapaxes(1, 2)) ** 2
    outside = np.take_along_axis(beams, (looks[:, None] + np.arange(360))[None] % 360, axis=2) < 0.5
    return np.where(outside.any(axis=2), outside.argmax(axis=2) + outside[..., ::-1].argmax(axis=2), np.inf)


def aliasing_frequency(array: MicArray) -> float | None:
    """The lowest, up to 8 kHz, at which some direction has a second peak that is nearly as high as its own."""
    grid = Grid.of(array, 3.0, 6.0)
    looks = np.arange(0, len(grid.directions), len(grid.directions) // 150 + 1)
    apart = grid.directions[looks] @ grid.directions.T < np.cos(np.radians(20))
    halfway = grid.directions[looks, None] + grid.directions
    for frequency in np.arange(100.0, 8001, 100):
        response = _unit_response(array, grid.directions, np.array([frequency]))[0]
        beams = abs(response[looks].conj() @ response.T) ** 2
        peaks = beams >= beams[:, grid.neighbours.reshape(-1, 4)].max(axis=2)
        look, twin = np.nonzero(peaks & apart & (beams > _ALIKE))
        # A ridge is poor resolution. An alias has a valley between it and the true direction.
        between = (halfway[look, twin] @ grid.directions.T).argmax(axis=1)
        if (beams[look, between] < 0.5).any():
            return float(frequency)
    return None


def describe(array: MicArray) -> str:
    distances = spacings(array)
    nearest = distances[distances > 0].min()
    shape = {1: "in a line", 2: "in a plane", 3: "in three dimensions"}[Fold.of(array.positions).dimensions]
    aliasing = aliasing_frequency(array)
    lines = [
        f"{array.mics} microphones {shape}, {distances.max() * 1e3:.0f} mm across; "
        f"the nearest two are {nearest * 1e3:.0f} mm apart.",
        "",
        "Resolution: a beam's half-power width in azimuth. Talkers can be told apart closer than this.",
    ]
    for frequency, widths in zip(_TABLE_HZ, beam_widths(array, _TABLE_HZ), strict=True):
        best, worst = (f"{width:.0f} deg" if width < 270 else "no beam" for width in (widths.min(), widths.max()))
        lines.append(f"  {frequency:4.0f} Hz  {best if best == worst else f'{best} at best, {worst} at worst'}")
    whole_array = f"from {aliasing:.0f} Hz" if aliasing else "nowhere below 8000 Hz"
    lines += [
        "",
        f"Aliasing: the nearest pair from {SPEED_OF_SOUND / (2 * nearest):.0f} Hz, the whole array {whole_array}.",
        "",
        "Blind directions:",
        *(f"  {line}" for line in blind_directions(array) or ["None."]),
    ]
    if (count := len(symmetries(array))) > 1:
        lines += ["", f"{count} channel orders sound alike, as turns or mirrors of the whole: --known-azimuth tells."]
    return "\n".join(lines)


def blind_directions(array: MicArray) -> list[str]:
    fold, lines = array.fold, []
    if fold.dimensions == 1:
        lines += [
            f"Directions on a cone round the line sound alike, and are reported towards {_named(fold.axes[0])}.",
            f"Resolution is poorest along the line, towards {_named(-fold.axes[1])} and {_named(fold.axes[1])}.",
        ]
    elif fold.dimensions == 2:
        lines += [
            f"The plane's two sides sound alike, and both are reported on the side of {_named(fold.axes[2])}.",
            "The angle out of the plane is poorly resolved for a source near the plane.",
        ]
    low, high = np.degrees(array.manifold.elevations)
    if high - low < 179:
        span = f"{low:.0f}" if high - low < 1 else f"{low:.0f} to {high:.0f}"
        lines.append(f"The measured manifold is searched at {span} deg of elevation only.")
    ring = unit_vectors(np.radians(np.arange(360)), np.radians((low + high) / 2))
    if unknown := int((~array.manifold.covers(ring)).sum()):
        lines.append(f"{unknown} of the 360 deg of azimuth were not measured.")
    return lines


def _named(direction: np.ndarray) -> str:
    axis = int(abs(direction).argmax())
    if abs(direction[axis]) > 0.99:
        return f"{'+' if direction[axis] > 0 else '-'}{'xyz'[axis]}"
    return "({:.2f}, {:.2f}, {:.2f})".format(*direction)


def _unit_response(array: MicArray, directions: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    response = array.manifold.response(directions, frequencies)
    return response / np.linalg.norm(response, axis=2, keepdims=True)
