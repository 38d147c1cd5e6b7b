"""Sound cards, through PortAudio."""

import queue
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.audio.chunk import Chunk
from soundloc_ros.audio.continuity import SECOND, Report
from soundloc_ros.audio.sample_clock import SampleClock
from soundloc_ros.errors import InputError
from soundloc_ros.extras import needs
from soundloc_ros.framing import RATE

USUAL_RATES = (RATE, 48000, 44100, 32000, 96000, 22050, 8000)  # in order of preference
_BACKLOG_SECONDS = 2.0  # held for a slow reader
_SILENT_SECONDS, _RETRY_SECONDS, _CLOSING_SECONDS = 1.5, 0.25, 3.0


@dataclass(frozen=True)
class Device:
    index: int  # PortAudio's, which changes as devices come and go
    name: str
    channels: int | None  # None for a sound server or plug-in, which makes up any number that it is asked for

    def rates(self, channels: int | None = None) -> list[int]:
        """Which of the usual rates it offers now."""
        return [rate for rate in USUAL_RATES if self.offers(rate, channels or self.channels or 1)]

    def offers(self, rate: int, channels: int) -> bool:
        portaudio = _portaudio()
        with suppress(portaudio.PortAudioError):
            portaudio.check_input_settings(self.index, channels, "float32", samplerate=rate)
            return True
        return False


def input_devices() -> list[Device]:
    """Those that were present and free when PortAudio last looked."""
    return [
        Device(index, info["name"], most if most < 32 or "(hw:" in info["name"] else None)
        for index, info in enumerate(_portaudio().query_devices())
        if (most := info["max_input_channels"])
    ]


def find_device(name: str, devices: list[Device], channels: int) -> Device:
    """By its name or a part of it. With no name, the one sound card that has so many channels."""
    if name:
        found = [device for device in devices if device.name == name]
        found = found or [device for device in devices if name.casefold() in device.name.casefold()]
    else:
        found = [device for device in devices if (device.channels or 0) >= channels]
    if len(found) == 1:
        return found[0]
    wanted = f"matches {name!r}" if name else f"is a sound card with {channels} channels or more"
    if found:
        raise InputError(f"more than one input {wanted}; name one of: {'; '.join(device.name for device in found)}")
    others = f"name one of: {'; '.join(device.name for device in devices)}" if devices else "there are no inputs"
    raise InputError(f"no input {wanted} (one that another program holds is not listed); {others}")


class Capture:
    """An array's audio, with every channel of its device, stamped with the system time at which it was captured.

    It opens the device again after it has been unplugged. That restarts PortAudio, so a process can hold only one.
    """

    def __init__(
        self,
        name: str,
        array: MicArray,
        report: Report,
        rate: int | None = None,
        channels: int | None = None,
        chunk_seconds: float = 0.1,
    ) -> None:
        """`rate` and `channels` are chosen to suit the device. `report` may be called from another thread."""
        needed = max(array.channels) + 1 if array.channels else array.mics
        _rescan()
        device = find_device(name, input_devices(), needed)
        self.name, self.channels = device.name, channels or device.channels or needed
        try:
            array.check_channels(self.channels)
        except InputError as error:
            raise InputError(f"{device.name}: {error}") from error
        if not (rate and device.offers(rate, self.channels)):
            offered = device.rates(self.channels)
            if rate or not offered:
                hint = f"; it offers {', '.join(map(str, offered))} Hz" if offered else ""
                raise InputError(f"{device.name} cannot give {self.channels} channels at {rate or 'a usual'} Hz{hint}")
            rate = offered[0]
        self.rate: int = rate
        self.overruns = self.reconnections = 0
        self.connected = True
        self._wanted, self._report = name or device.name.partition(" (hw:")[0], report
        self._chunk_samples = max(round(chunk_seconds * rate), 1)
        self._clock, self._interrupted, self._dropped = SampleClock(rate), False, 0
        self._chunks: queue.Queue[Chunk] = queue.Queue(max(round(_BACKLOG_SECONDS / chunk_seconds), 2))
        self._closing = threading.Event()
        self._stream = self._open(device)
        self._watcher = threading.Thread(target=self._watch, name="capture", daemon=True)
        self._watcher.start()

    def read(self, timeout: float = 0.0) -> Chunk | None:
        """The next chunk, or None if there is none within `timeout` seconds."""
        with suppress(queue.Empty):
            return self._chunks.get(timeout=timeout)
        return None

    def close(self) -> None:
        self._closing.set()
        self._watcher.join()

    def _open(self, device: Device) -> Any:
        portaudio = _portaudio()
        try:
            stream = portaudio.InputStream(
                samplerate=self.rate,
                blocksize=self._chunk_samples,
                device=device.index,
                channels=self.channels,
                dtype="float32",
                latency=2 * self._chunk_samples / self.rate,  # any more, and ALSA hands the chunks over in pairs
                callback=self._receive,
            )
            self._heard_at = time.monotonic()
            stream.start()
        except portaudio.PortAudioError as error:
            raise InputError(f"cannot open {device.name}: {error.args[0]}") from error
        return stream

    def _receive(self, audio: np.ndarray, samples: int, times: Any, status: Any) -> None:
        """On PortAudio's thread."""
        self._heard_at = now = time.monotonic()
        age = times.currentTime - times.inputBufferAdcTime if times.inputBufferAdcTime else 0.0
        reading = now - min(max(age, samples / self.rate), _BACKLOG_SECONDS)
        start, lost = self._clock.place(reading, samples, self._interrupted or status.input_overflow)
        if lost and not self._interrupted:
            self._overrun(f"{lost / self.rate:.2f} s of audio was lost before it could be read")
        self._interrupted = False
        # The offset is taken afresh, so that stamps follow when the system's time is set.
        stamp_ns = round(start * SECOND) + time.time_ns() - time.monotonic_ns()
        try:
            self._chunks.put_nowait(Chunk(audio.copy(), stamp_ns, lost + self._dropped))
            self._dropped = 0
        except queue.Full:
            if not self._dropped:
                self._overrun("audio is being dropped, because it comes faster than it is processed")
            self._dropped += lost + samples

    def _overrun(self, line: str) -> None:
        self.overruns += 1
        self._report("overruns", line)

    def _watch(self) -> None:
        patience = _SILENT_SECONDS + self._chunk_samples / self.rate
        while not self._closing.wait(_RETRY_SECONDS):
            if self.connected and not (self._stream.active and time.monotonic() - self._heard_at < patience):
                self.connected = False
                self._report("disconnections", f"{self.name} has stopped; waiting for it to return")
                self._close_stream()
                self._interrupted = True
            if not self.connected:
                self._reconnect()
        if self.connected:
            self._close_stream()

    def _close_stream(self) -> None:
        """Or abandon it: libpulse can deadlock when its server is killed, and then closing never returns."""
        closer = threading.Thread(target=self._stream.close, name="closing capture", daemon=True)
        closer.start()
        closer.join(_CLOSING_SECONDS)

    def _reconnect(self) -> None:
        with suppress(InputError, _portaudio().PortAudioError):
            _rescan()
            self._stream = self._open(find_device(self._wanted, input_devices(), self.channels))
            self.reconnections += 1
            self.connected = True
            self._report("reconnections", f"{self.name} is back")


def _portaudio() -> Any:
    try:
        with needs("live"):
            import sounddevice
    except OSError as error:
        raise InputError("sound cards need the PortAudio library: apt install libportaudio2") from error
    return sounddevice


def _rescan() -> None:
    """PortAudio lists devices only as it starts, and sounddevice has no public way to start it again."""
    portaudio = _portaudio()
    with suppress(portaudio.PortAudioError):  # the last start failed
        portaudio._terminate()
    portaudio._initialize()
