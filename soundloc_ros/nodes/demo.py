"""Play the bundled scene through the four nodes, each a process of its own, and hold the result against the truth."""

import json
import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from ament_index_python import get_package_prefix, get_package_share_directory
from rclpy.signals import SignalHandlerOptions

from soundloc_ros.doa import angles, unit_vectors
from soundloc_ros.msg import DoaArray
from soundloc_ros.nodes.main import NODES
from soundloc_ros.nodes.messages import read_doas
from soundloc_ros.nodes.topics import DEPTH

_PATIENCE = 300  # s, which allows for a first compile on a slow machine
_DRAINING = 10  # s for the last blocks, after the scene has been played
_NAMESPACE = f"/soundloc_demo_{os.getpid()}"  # apart from any robot that shares the domain
_NEAR_DEG = 10.0
_FLEETING = 3  # blocks: a wrong source that lasts no longer is shown, and forgiven


def main() -> int:
    folder = Path(get_package_share_directory("soundloc_ros"), "demo")
    scene = json.loads((folder / "scene.json").read_text())
    os.environ |= {"ROS_DOMAIN_ID": str(1 + os.getpid() % 100), **local_discovery()}
    print(f"{len(scene['talkers'])} talkers round {scene['array']}, in a room with an RT60 of {scene['rt60_s']} s.")
    print("Starting four nodes. A first run compiles their kernels, for up to 30 s.", flush=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        blocks = _play(folder / "scene.flac", scene["array"], scene["seconds"])
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except ChildProcessError as error:
        print(f"The demo failed: {error}", file=sys.stderr)
        return 1
    lines, right = compare(blocks, scene["talkers"])
    print("", *lines, "", "Each talker was found, and nothing else." if right else "The result is wrong.", sep="\n")
    return 0 if right else 1


def local_discovery() -> dict[str, str]:
    """The environment that keeps DDS on this machine."""
    if os.environ.get("ROS_DISTRO") == "humble":
        return {"ROS_LOCALHOST_ONLY": "1"}
    return {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": ""}


def compare(blocks: Sequence[np.ndarray], talkers: Sequence[dict[str, Any]]) -> tuple[list[str], bool]:
    """A table of each id beside the talker nearest to it, and whether they agree."""
    reports = defaultdict(list)
    for block in blocks:
        for source in block:
            reports[int(source["id"])].append(unit_vectors(source["azimuth"], source["elevation"]))
    truths = np.array([unit_vectors(*np.radians([each["azimuth_deg"], each["elevation_deg"]])) for each in talkers])
    lines = ["id  blocks   found azimuth, elevation   true azimuth, elevation   error (degrees)"]
    unfound, right = set(range(len(truths))), True
    for number, directions in reports.items():
        direction = np.median(directions, axis=0)
        errors = np.degrees(np.arccos(np.clip(truths @ direction / np.linalg.norm(direction), -1, 1)))
        nearest = int(errors.argmin())
        line = f"{number:2}  {len(directions):6}   {_angles(direction, 13)}   "
        if errors[nearest] <= _NEAR_DEG:
            unfound.discard(nearest)
            lines.append(f"{line}{_angles(truths[nearest], 12)}   {errors[nearest]:5.1f}")
        else:
            right &= len(directions) <= _FLEETING
            lines.append(f"{line}{'no talker':>23}")
    lines += [f"{'not found':>37}   {_angles(truths[talker], 12)}" for talker in sorted(unfound)]
    return lines, right and not unfound


def _angles(direction: np.ndarray, width: int) -> str:
    azimuth, elevation = np.degrees(angles(direction))
    return f"{azimuth:{width}.1f}, {elevation:9.1f}"


def _play(audio: Path, array: str, seconds: float) -> list[np.ndarray]:
    """The sources of each block."""
    blocks: list[np.ndarray] = []

    def show(message: DoaArray) -> None:
        blocks.append(read_doas(message))
        if len(blocks) % 5 == 0:
            heard = "   ".join(f"id {doa.id} at {np.degrees(doa.azimuth):4.0f} deg" for doa in message.doas)
            print(f"{len(blocks) / 10:4.1f} s   {heard or 'silence'}", flush=True)

    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("demo", namespace=_NAMESPACE)
    node.create_subscription(DoaArray, "doa/sources", show, DEPTH)
    chain = "audio_stamped spectra doa/candidates doa/sources"
    deadline = time.monotonic() + _PATIENCE
    with _processes({"array_file": array, "capture.file": str(audio), "capture.wait_for": chain}) as processes:
        while len(blocks) < seconds * 10 and time.monotonic() < deadline:
            rclpy.spin_once(node, timeout_sec=0.2)
            for name, process in processes.items():
                if process.poll():
                    raise ChildProcessError(f"the {name} node exited with status {process.returncode}")
            if processes["capture"].returncode == 0:
                deadline = min(deadline, time.monotonic() + _DRAINING)
    rclpy.shutdown()
    return blocks


@contextmanager
def _processes(parameters: dict[str, str]) -> Iterator[dict[str, subprocess.Popen[bytes]]]:
    programs = Path(get_package_prefix("soundloc_ros"), "lib", "soundloc_ros")
    options = [word for name, value in parameters.items() for word in ("-p", f"{name}:={json.dumps(value)}")]
    environment = {**os.environ, "RCUTILS_CONSOLE_OUTPUT_FORMAT": "[{name}] {message}"}
    processes = {}
    try:
        for name in NODES[:4]:
            command = [
                str(programs / name),
                "--ros-args",
                "-r",
                f"__ns:={_NAMESPACE}",
                "--log-level",
                "error",
                *options,
            ]
            processes[name] = subprocess.Popen(command, env=environment)
        yield processes
    finally:
        for process in processes.values():
            process.terminate()
        for process in processes.values():
            process.wait()
