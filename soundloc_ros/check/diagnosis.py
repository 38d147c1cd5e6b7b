"""Run every check on a recording, and say what to change."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.check import channels
from soundloc_ros.check.geometry import spacings, symmetries
from soundloc_ros.check.order import best_order, oriented
from soundloc_ros.check.talk import Talk
from soundloc_ros.doa import wrap
from soundloc_ros.errors import InputError

SHORTEST = 1.0  # s


@dataclass(frozen=True)
class Fault:
    kind: str  # dead, dropout, clipped, duplicated, inverted, gain, order or orientation
    channels: tuple[int, ...]  # of the stream, from 0
    advice: str


@dataclass
class Diagnosis:
    faults: list[Fault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what could not be checked
    channels: tuple[int, ...] | None = None  # the array file's corrected list, if it needs one


def diagnose(audio: np.ndarray, rate: int, array: MicArray, known_azimuths_deg: Sequence[float] = ()) -> Diagnosis:
    """From (samples, channels) of talk. Known azimuths are where one talker stood, for equal times, in that order."""
    audio = np.nan_to_num(audio, nan=0, posinf=0, neginf=0)
    heard = array.select(audio)
    if len(audio) < SHORTEST * rate:
        raise InputError(f"the audio lasts {len(audio) / rate:.1f} s: record a few seconds of talk")
    diagnosis, names = Diagnosis(), np.array(array.channels or range(array.mics))
    width = float(spacings(array).max())

    usable = _check_signals(diagnosis, heard, rate, names, width)
    if not usable.all() and (spare := sorted(set(np.flatnonzero(~channels.silent(audio)).tolist()) - set(names))):
        diagnosis.notes.append(f"There is sound on {spare}, which `channels` leaves out. Is that list right?")
    if usable.sum() < 2:
        return diagnosis
    heard = heard[:, usable]
    if width <= channels.WIDEST:
        heard = heard * _check_polarity_and_gain(diagnosis, Talk.of(heard, rate), names[usable], width)
    else:
        diagnosis.notes.append(f"Polarity and gain were not checked: the array is wider than {channels.WIDEST} m.")

    talk = Talk.of(heard, rate)
    if talk.enough:
        _check_order(diagnosis, talk, array, usable, np.radians(known_azimuths_deg))
    elif len(known_azimuths_deg):
        raise InputError("no talk stands above the background, so there is no azimuth to compare")
    else:
        diagnosis.notes.append("The channel order was NOT checked: no talk stands above the background.")
    return diagnosis


def _check_signals(diagnosis: Diagnosis, audio: np.ndarray, rate: int, names: np.ndarray, width: float) -> np.ndarray:
    """Returns (mics,): which channels carry a microphone of their own."""

    def report(kind: str, mics: Sequence[int], advice: str) -> None:
        diagnosis.faults.append(Fault(kind, tuple(names[list(mics)].tolist()), advice))

    dead = channels.silent(audio)
    for mic in np.flatnonzero(dead).tolist():
        report("dead", [mic], f"Channel {names[mic]} is silent. Check its wiring, and that the mixer has not muted it.")
    if dead.all():
        return ~dead
    live = np.flatnonzero(~dead)
    talk, usable = Talk.of(audio[:, live], rate), ~dead
    for first, copy in (live[list(pair)] for pair in channels.copies(talk)):
        usable[[first, copy]] = False
        advice = "Check the device's routing, and that it records every channel and not a mix."
        report("duplicated", [first, copy], f"Channels {names[first]} and {names[copy]} carry one signal. {advice}")
    if usable.sum() > 2 and width <= channels.WIDEST:
        for mic in np.flatnonzero(usable)[channels.unconnected(Talk.of(audio[:, usable], rate), width)]:
            usable[mic] = False
            report(
                "dead",
                [mic],
                f"Channel {names[mic]} has noise of its own, but none of the room's sound. Check its wiring.",
            )
    for mic, seconds in enumerate(channels.dropouts(audio, rate) * usable):
        if seconds:
            usable[mic] = False
            report(
                "dropout", [mic], f"Channel {names[mic]} falls silent for {seconds:.1f} s. Look for a loose contact."
            )
    for mic, share in enumerate(channels.clipped_shares(audio) * usable):
        if share:
            report("clipped", [mic], f"Channel {names[mic]} clips in {share:.2%} of its samples. Lower the input gain.")
    return usable


def _check_polarity_and_gain(diagnosis: Diagnosis, talk: Talk, names: np.ndarray, width: float) -> np.ndarray:
    """Returns (mics,): the signs that put the polarity right."""
    signs = channels.polarities(talk, width)
    for name in names[signs < 0].tolist():
        advice = f"Channel {name} is inverted against the others. Swap its two signal wires, or invert it in the mixer."
        diagnosis.faults.append(Fault("inverted", (name,), advice))
    for name, gain in zip(names.tolist(), channels.gains_db(talk), strict=True):
        if abs(gain) > channels.GAIN_TOLERANCE_DB:
            found = f"Channel {name} is {abs(gain):.1f} dB {'louder' if gain > 0 else 'quieter'} than the others."
            advice = f"{found} Change its gain by {-gain:+.0f} dB{', or clear its port' if gain < 0 else ''}."
            diagnosis.faults.append(Fault("gain", (name,), advice))
    return signs.astype(np.float32)


def _check_order(diagnosis: Diagnosis, talk: Talk, array: MicArray, usable: np.ndarray, azimuths: np.ndarray) -> None:
    names = np.array(array.channels or range(array.mics))
    part = array.subset(np.flatnonzero(usable))
    order, cause = best_order(talk, part), "The channel order does not fit the positions"
    if not usable.all():
        diagnosis.notes.append("The order was checked without the faulty channels: check again once they are mended.")
    if len(azimuths):
        orders, heard = oriented(talk, part, order, azimuths.tolist())
        found = f"The talker is heard at {_degrees(heard)}, not {_degrees(azimuths)}"
        if not orders:
            advice = f"{found}, and no channel order explains it. Check that x is forward and y left, as mounted."
            diagnosis.faults.append(Fault("orientation", (), advice))
        else:
            cause = f"{found}: the array is turned or mirrored" if (order == np.sort(order)).all() else cause
            order = orders[0]
        if len(orders) > 1:
            diagnosis.notes.append("A mirror image fits too. To tell, talk from two azimuths about 90 deg apart.")
    elif len(symmetries(array)) > 1:
        diagnosis.notes.append("A turn or mirror of the whole array cannot be heard. --known-azimuth checks for one.")
    corrected = names.copy()
    corrected[usable] = names[usable][order]
    if (corrected != names).any():
        diagnosis.channels = tuple(corrected.tolist())
        diagnosis.notes.append("After the change, check again with talk from another side.")
        advice = f"{cause}. In the array file, set\n    channels: {corrected.tolist()}"
        diagnosis.faults.append(Fault("order", tuple(names[corrected != names].tolist()), advice))


def _degrees(azimuths: np.ndarray) -> str:
    return " then ".join(f"{round(angle)}" for angle in np.degrees(wrap(azimuths))) + " deg"
