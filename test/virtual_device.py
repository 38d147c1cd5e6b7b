"""A sound card for tests: a private PulseAudio server, which PortAudio reaches through ALSA's plug-in."""

import shutil
import subprocess
import tempfile
import time
from ctypes.util import find_library
from importlib.util import find_spec
from pathlib import Path

import pytest

NAME = "virtual_array"
_ALSA_ORDER = "front-left,front-right,rear-left,rear-right,front-center,lfe,side-left,side-right"


class VirtualDevice:
    """Eight channels. A process with `environment` sees this device and no other."""

    def __init__(self, rate=16000):
        if not (
            shutil.which("pulseaudio")
            and shutil.which("paplay")
            and find_library("portaudio")
            and find_spec("sounddevice")
        ):
            pytest.skip("needs sounddevice, pulseaudio, pulseaudio-utils, libasound2-plugins and libportaudio2")
        self.rate, self._processes = rate, []
        self._folder = Path(tempfile.mkdtemp(prefix="pulse"))  # pytest's paths are too long for a socket
        self._socket = self._folder / "socket"
        # PortAudio 19.6 aborts unless at least one of the names fails to open.
        (self._folder / "alsa.conf").write_text(
            f'pcm.{NAME} {{ type pulse device "room.monitor" }}\npcm.unusable {{ type pulse bad_field 1 }}\n'
        )
        (self._folder / "client.conf").write_text("autospawn = no\n")
        self.environment = {
            "ALSA_CONFIG_PATH": str(self._folder / "alsa.conf"),
            "PULSE_SERVER": f"unix:{self._socket}",
            "PULSE_CLIENTCONFIG": str(self._folder / "client.conf"),
            "PULSE_COOKIE": str(self._folder / "cookie"),
            "JACK_NO_START_SERVER": "1",
        }

    def __enter__(self):
        self.plug_in()
        return self

    def __exit__(self, *_):
        self.unplug()
        shutil.rmtree(self._folder)

    def plug_in(self):
        self._socket.unlink(missing_ok=True)
        sink = f"sink_name=room rate={self.rate} channels=8 channel_map={_ALSA_ORDER} norewinds=1"
        self._start(
            *("pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", "--realtime=no", "--high-priority=no"),
            f"--load=module-null-sink {sink}",
            f"--load=module-native-protocol-unix socket={self._socket} auth-anonymous=1",
        )
        deadline = time.monotonic() + 20
        while not self._socket.exists():
            assert time.monotonic() < deadline, "PulseAudio did not start"
            time.sleep(0.02)

    def unplug(self):
        while self._processes:
            process = self._processes.pop()
            process.kill()
            process.wait()

    def play(self, path):
        """Start sending an eight-channel WAV file to the device's inputs."""
        return self._start("paplay", "--device=room", f"--channel-map={_ALSA_ORDER}", "--latency-msec=500", str(path))

    def _start(self, *command):
        home = dict.fromkeys(("HOME", "XDG_RUNTIME_DIR"), str(self._folder))
        command = (shutil.which(command[0]), *command[1:])
        self._processes.append(subprocess.Popen(command, env=self.environment | home, stderr=subprocess.DEVNULL))
        return self._processes[-1]
