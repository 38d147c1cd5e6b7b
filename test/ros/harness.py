"""Start the installed nodes as processes, talk to them over DDS, and wait on conditions.

Each `Graph` has a namespace of its own, and a DDS domain that stays on this machine.
"""

import json
import os
import secrets
import signal
import subprocess
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import rclpy
from ament_index_python import get_package_prefix, get_package_share_directory
from audio_common_msgs.msg import AudioData, AudioDataStamped, AudioInfo
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile
from two_voices import AZIMUTHS_DEG

from soundloc_ros.audio.continuity import SECOND
from soundloc_ros.audio.pcm import encode
from soundloc_ros.framing import RATE
from soundloc_ros.nodes.demo import local_discovery
from soundloc_ros.nodes.messages import header, nanoseconds, read_doas, sequence

PROGRAMS = Path(get_package_prefix("soundloc_ros"), "lib", "soundloc_ros")
SCENE = Path(get_package_share_directory("soundloc_ros"), "demo", "scene.flac")
TALKERS = json.loads(SCENE.with_suffix(".json").read_text())["talkers"]
PATIENCE = 240  # s; only a failure waits this long, or a first compile on a loaded machine
BLOCK, TENTH = RATE // 10, SECOND // 10
STAGES = ("stft", "localizer", "counter")

os.environ |= {"ROS_DOMAIN_ID": str(1 + os.getpid() % 100), "ROS_PYTHON_CHECK_FIELDS": "1", **local_discovery()}


class Process(subprocess.Popen):
    def __init__(self, command, log):
        self._log = log
        with log.open("wb") as file:
            super().__init__(command, stdout=file, stderr=file, cwd=log.parent, start_new_session=True)

    @property
    def output(self):
        return self._log.read_text()

    def group(self):
        """The command line of each live process that it has started, and its own, by process id."""
        members = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if os.getpgid(int(folder.name)) == self.pid and (command := (folder / "cmdline").read_text()):
                    members[int(folder.name)] = command
        return members

    def interrupt(self):
        """Ctrl-C, as a terminal sends it. Returns the exit status."""
        if self.poll() is None:
            os.killpg(self.pid, signal.SIGCONT)
            os.killpg(self.pid, signal.SIGINT)
        try:
            return self.wait(30)
        except subprocess.TimeoutExpired:
            os.killpg(self.pid, signal.SIGKILL)
            raise


class Graph(ExitStack):
    """On leaving, it stops every process, and fails if any has printed a traceback or left a process behind."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.namespace, self.processes = folder, f"/test_{secrets.token_hex(4)}", []
        context = rclpy.Context()
        rclpy.init(args=[], context=context)
        self.callback(context.try_shutdown)
        self.node = rclpy.create_node("test", namespace=self.namespace, context=context)
        self.callback(self.node.destroy_node)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)
        self._diagnostics = self.record(DiagnosticArray, "/diagnostics")

    def start(self, *nodes, arguments=(), prefix=(), **parameters):
        """One process with these nodes. Write a dotted parameter as `**{"capture.file": path}`."""
        command = [*prefix, PROGRAMS / nodes[0]] if len(nodes) == 1 else [*prefix, PROGRAMS / "pipeline", *nodes]
        command += ["--ros-args", "-r", f"__ns:={self.namespace}", *arguments]
        for name, value in parameters.items():
            command += ["-p", f"{name}:={json.dumps(value, default=str)}"]
        return self.run(command)

    def start_stages(self, **parameters):
        """The nodes after capture, each a process, by name. It returns once they are connected."""
        processes = {node: self.start(node, **parameters) for node in STAGES}
        self.settle(*STAGES)
        return processes

    def launch(self, name, **arguments):
        words = [f"{key}:={value}" for key, value in {"namespace": self.namespace, **arguments}.items()]
        return self.run(["ros2", "launch", "soundloc_ros", f"{name}.launch.py", *words])

    def run(self, command):
        process = Process(command, self.folder / f"{len(self.processes)}-{Path(command[0]).name}.log")
        self.processes.append(process)
        self.callback(_stop_cleanly, process)
        return process

    def until(self, condition, patience=PATIENCE):
        """Take messages until `condition()` gives something true, and return that."""
        deadline = time.monotonic() + patience
        while not (result := condition()):
            crashed = any(process.poll() == 1 and "Traceback" in process.output for process in self.processes)
            assert time.monotonic() < deadline and not crashed, "\n".join(each.output for each in self.processes)
            self._executor.spin_once(timeout_sec=0.05)
        return result

    def let_pass(self, seconds):
        """For a fault that has to last."""
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    @contextmanager
    def starving(self, process, seconds):
        """The process gets no CPU during the block, nor for so long after it."""
        self.let_pass(0.05)  # away from a message: stopped in the act, it would keep a lock in shared memory
        process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        yield
        self.let_pass(seconds)
        process.send_signal(signal.SIGCONT)

    def exit_status(self, process):
        self.until(lambda: process.poll() is not None)
        return process.returncode

    def record(self, kind, topic, qos=1000):
        """A list that grows with the topic's messages, during `until`."""
        messages = []
        self.node.create_subscription(kind, topic, messages.append, qos)
        return messages

    def publisher(self, kind, topic, qos=100, subscribers=1):
        """It returns once that many subscribers have matched."""
        publisher = self.node.create_publisher(kind, topic, qos)
        self.until(lambda: publisher.get_subscription_count() >= subscribers)
        return publisher

    def call(self, kind, service, **fields):
        client = self.node.create_client(kind, service)
        self.until(client.service_is_ready)
        self.let_pass(0.2)
        for _ in range(PATIENCE // 20):  # a server drops its answer if it has not yet discovered where to send it
            future, deadline = client.call_async(kind.Request(**fields)), time.monotonic() + 20
            self.until(lambda: future.done() or time.monotonic() > deadline)  # noqa: B023
            if future.done():
                break
        self.node.destroy_client(client)
        return future.result()

    def set(self, node, name, value):
        """The result has `successful` and `reason`."""
        parameter = Parameter(name, value=value).to_parameter_msg()
        return self.call(SetParameters, f"{node}/set_parameters", parameters=[parameter]).results[0]

    def state(self, node):
        return self.call(GetState, f"{node}/get_state").current_state.label

    def change_state(self, node, transition):
        return self.call(ChangeState, f"{node}/change_state", transition=Transition(label=transition)).success

    def status(self, node):
        """The node's latest on /diagnostics, or None."""
        statuses = (status for message in reversed(self._diagnostics) for status in message.status)
        return next((status for status in statuses if status.name == f"{self.namespace[1:]}/{node}"), None)

    def diagnosis(self, node, words=""):
        """Wait for a status whose message has these words."""
        return self.until(lambda: (status := self.status(node)) and words in status.message and status)

    def reading(self, node, key):
        status = self.status(node)
        return {each.key: each.value for each in status.values}.get(key) if status else None

    def counted(self, node, kind):
        return int(self.reading(node, kind) or 0)

    def settle(self, *nodes):
        """Wait for two more statuses from each node: it is active, and discovery has had a second since."""
        for _ in range(2):
            seen = [self.status(node) for node in nodes]
            self.until(lambda: all(self.status(node) is not last for node, last in zip(nodes, seen, strict=True)))  # noqa: B023


class Microphones:
    """Publishes as audio_common's capture node does, at whatever pace the test likes."""

    def __init__(self, graph, stamped=True, qos=100, frame_id="", subscribers=1):
        self._graph, self._stamped, self._frame_id = graph, stamped, frame_id
        self._info = graph.publisher(AudioInfo, "audio_info", QoSProfile(depth=1), subscribers)
        kind, topic = (AudioDataStamped, "audio_stamped") if stamped else (AudioData, "audio")
        self._audio = graph.publisher(kind, topic, qos, subscribers)
        self.rate, self.sample_format = RATE, "F32LE"
        self.next_ns = graph.node.get_clock().now().nanoseconds  # the next chunk's stamp

    def describe(self, channels=8, rate=RATE, sample_format="F32LE", coding_format="wave", wait_for="stft"):
        """Send audio_info until the node named has it, since nothing orders one topic against another."""
        self.rate, self.sample_format = rate, sample_format
        info = AudioInfo(channels=channels, sample_rate=rate, sample_format=sample_format, coding_format=coding_format)
        expected = f"{channels} channels of {sample_format} at {rate} Hz"
        self._graph.until(lambda: self._info.publish(info) or self._graph.reading(wait_for, "format") == expected)

    def send(self, audio, data=None):
        """One message of (samples, channels), or with the bytes `data` in their place."""
        data = encode(audio, self.sample_format) if data is None else data
        message = AudioData(data=sequence("B", np.frombuffer(data, np.uint8)))
        if self._stamped:
            message = AudioDataStamped(header=header(self.next_ns, self._frame_id), audio=message)
        self._audio.publish(message)
        self.next_ns += len(audio) * SECOND // self.rate

    def play(self, audio, results, chunk=BLOCK):
        """From a block's start. It waits for `results` to grow by one each block, so that no queue can overflow."""
        before = len(results)
        for start in range(0, len(audio), chunk):
            self.send(audio[start : start + chunk])
            blocks = min(start + chunk, len(audio)) * 10 // self.rate
            self._graph.until(lambda: len(results) >= before + blocks)  # noqa: B023


def stamps(messages):
    return [nanoseconds(message.header.stamp) for message in messages]


def azimuths_deg(messages):
    return np.degrees([doa.azimuth for message in messages for doa in message.doas])


def lasting(messages):
    """The median azimuth in degrees of each id that is more than a flicker."""
    reports = defaultdict(list)
    for message in messages:
        for doa in message.doas:
            reports[doa.id].append(doa.azimuth)
    return {number: np.degrees(np.median(azimuths)) for number, azimuths in reports.items() if len(azimuths) > 3}


def assert_only_the_voices(found_deg):
    """Of `two_voices.scene`, but for a flicker, in a run whose timing is not the test's to choose."""
    strays = abs(np.subtract.outer(found_deg, AZIMUTHS_DEG)).min(axis=1) > 10
    assert strays.sum() <= 3 + len(found_deg) // 20 and not strays.all(), found_deg[strays]


def assert_same_sources(messages, blocks):
    """To rounding: kernels fresh from the compiler and kernels from its cache differ in their last bit."""
    found = [read_doas(message) for message in messages]
    assert [doas["id"].tolist() for doas in found] == [block.doas["id"].tolist() for block in blocks]
    for doas, block in zip(found, blocks, strict=True):
        np.testing.assert_allclose(doas.tolist(), block.doas.tolist(), rtol=1e-4, atol=1e-4)


def _stop_cleanly(process):
    process.interrupt()
    assert "Traceback" not in process.output, process.output
    assert not process.group()
