"""Latency, CPU, memory and restart time of the running nodes. Needs the built package; prints a Markdown table."""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

from soundloc_ros.api import load_array, locate
from soundloc_ros.arrays.files import save_array
from soundloc_ros.audio.continuity import SECOND
from soundloc_ros.doa import even_directions, unit_vectors
from soundloc_ros.framing import RATE
from soundloc_ros.lab.rooms import Room
from soundloc_ros.lab.scenes import Source, render

sys.path.extend(str(Path(__file__).parents[1] / folder) for folder in ("test", "test/ros"))

from harness import SCENE, STAGES, TALKERS, Graph, stamps

from soundloc_ros.msg import DoaArray

NODES = ("capture", *STAGES)
LEAD, TURN, TALK = 2.0, 1.5, 1.1  # s before the first talker, from each to the next, and for which each talks
NEAR_DEG = 10
RESTARTS = 5


def conversation(array, seconds, path):
    """Write talkers who take turns round the array, and return when each starts and from where."""
    rng, room = np.random.default_rng(0), Room(array, (8, 9, 2.5), (3.6, 4.2, 1.4), 0.5)
    speech = soundfile.read(SCENE)[0][int(TALKERS[0]["start_s"] * RATE) :, 0]
    speech /= speech.std()
    loud = np.flatnonzero(abs(speech[: -int(TALK * RATE)]) > 1)
    audio, talkers = 0.03 * room.diffuse_noise(int((LEAD + seconds + 1) * RATE), rng), []
    for turn in range(int(seconds / TURN)):
        start = LEAD + turn * TURN + turn * 0.382 % 0.1  # at every phase of a block
        words = np.pad(speech[rng.choice(loud) :][: int(TALK * RATE)], (0, RATE // 3))
        talker = Source(words, (turn * 137.5 + 180) % 360 - 180)
        audio[int(start * RATE) :][: len(words)] += render(room, talker, rng)
        talkers.append((start, talker.direction()))
    soundfile.write(path, 0.02 * audio, RATE, "FLOAT")
    return talkers


def cpu_seconds(process):
    return sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def megabytes(process):
    """Resident at its peak, shared libraries included."""
    return int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def latencies_ms(talkers, arrivals):
    """From each talker's first sound to the arrival of a source near them."""
    first = arrivals[0][1]
    played_ns = stamps([first])[0] - first.duration.nanosec
    for start, direction in talkers:
        start_ns = played_ns + round(start * SECOND)
        found = (
            arrival_ns - start_ns
            for arrival_ns, message in arrivals
            if start_ns < stamps([message])[0] < start_ns + TURN * SECOND
            for doa in message.doas
            if unit_vectors(doa.azimuth, doa.elevation) @ direction > np.cos(np.radians(NEAR_DEG))
        )
        yield next(found, np.inf) / 1e6


def restart_seconds(graph, processes, parameters, arrivals):
    """From starting a killed process again to the first sources of sound captured since."""
    for group, process in processes.items():
        graph.let_pass(1)
        process.kill()
        process.wait()
        started_ns = time.time_ns()
        processes[group] = graph.start(*group, **parameters)
        graph.until(lambda: stamps([arrivals[-1][1]])[0] > started_ns)  # noqa: B023
        yield (arrivals[-1][0] - started_ns) / SECOND


def measure(folder, array_file, groups, seconds, restart):
    """One row's cells. Each of `groups` is the nodes of one process."""
    array, arrivals = load_array(array_file), []
    talkers = conversation(array, seconds, folder / "talk.wav")
    locate(soundfile.read(folder / "talk.wav", 3 * RATE)[0], array, rate=RATE)  # so that no node has to compile
    parameters = {
        "array_file": array_file,
        "capture.file": folder / "talk.wav",
        "capture.loop": True,
        "capture.wait_for": "audio_stamped spectra doa/candidates doa/sources",
    }
    with Graph(folder) as graph:
        graph.node.create_subscription(DoaArray, "doa/sources", lambda got: arrivals.append((time.time_ns(), got)), 100)
        processes = {group: graph.start(*group, **parameters) for group in groups}
        graph.until(lambda: len(arrivals) >= 10 * LEAD)
        used, started = [cpu_seconds(process) for process in processes.values()], time.monotonic()
        graph.until(lambda: len(arrivals) >= 10 * (LEAD + seconds))
        cpu = np.subtract([cpu_seconds(process) for process in processes.values()], used) / (time.monotonic() - started)
        memory = [megabytes(process) for process in processes.values()]
        latency = np.median(list(latencies_ms(talkers, arrivals)))
        parameters["capture.wait_for"] = "audio_stamped"
        restarts = [list(restart_seconds(graph, processes, parameters, arrivals)) for _ in range(RESTARTS * restart)]
    return [
        str(array.mics),
        str(len(groups)),
        f"{latency:.0f}",
        f"{100 * cpu.sum():.1f}" + (f" ({listed(100 * cpu, 1)})" if len(cpu) > 1 else ""),
        listed(memory, 0),
        f"{listed(np.median(restarts, axis=0), 1)}; at worst {np.max(restarts):.1f}" if restart else "",
    ]


def listed(values, digits):
    return ", ".join(f"{value:.{digits}f}" for value in values)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mics", type=int, nargs="+", default=[8, 4, 16, 32], help="8 is hrp2_head; others, its size")
    arguments = parser.parse_args()
    del os.environ["ROS_PYTHON_CHECK_FIELDS"]  # which the tests turn on
    print("| Microphones | Processes | Median latency (ms) | CPU (% of a core) | Memory (MB) | Median restart (s) |")
    print("|---:|---:|---:|---:|---:|---:|")
    radius = np.linalg.norm(load_array("hrp2_head").positions[0])
    for mics in arguments.mics:
        for groups in ([(node,) for node in NODES], [NODES]):
            with tempfile.TemporaryDirectory() as name:
                folder, usual = Path(name), mics == 8
                array_file = "hrp2_head" if usual else folder / "array.yaml"
                if not usual:
                    save_array(array_file, radius * even_directions(mics), "rigid_sphere")
                cells = measure(folder, array_file, groups, 21 if usual else 7.5, restart=usual)
            print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\nLists are in the order {', '.join(NODES)}. Restarts follow a SIGKILL.")
    print("A restarted capture node waits 0.5 s before it plays a file, which it does not for a sound card.")


if __name__ == "__main__":
    main()
