"""Nodes on two machines, which are network namespaces joined to nothing else, and two arrays on one network."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import two_voices
from harness import BLOCK, STAGES, TENTH, Graph, Microphones, assert_only_the_voices, assert_same_sources

from soundloc_ros.api import locate
from soundloc_ros.framing import RATE
from soundloc_ros.msg import DoaArray

# Without shared memory, which the namespaces have in common and real machines do not.
OVER_THE_WIRE = ("-uROS_LOCALHOST_ONLY", "ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET", "FASTDDS_BUILTIN_TRANSPORTS=UDPv4")


class Machine:
    def __init__(self, name):
        self.name = name
        self.prefix = ["ip", "netns", "exec", name, "env", *OVER_THE_WIRE]

    def run(self, command, text=None):
        words = [*self.prefix, *command.split()]
        return subprocess.run(words, input=text, capture_output=True, text=True, check=True).stdout

    def lose(self, percent):
        """Of the packets that arrive. Before reassembly, so that each fragment takes its own chance, as on a wire."""
        rule = f'iifname "wire" numgen random mod 100 <= {percent - 1} counter drop'
        chain = f"chain arrivals {{ type filter hook prerouting priority -450; {rule}; }}"
        self.run("nft -f -", f"table ip lossy {{}}\ndelete table ip lossy\ntable ip lossy {{ {chain}; }}\n")

    def packets_lost(self):
        words = self.run("nft list table ip lossy").split()
        return int(words[words.index("packets") + 1])


@pytest.fixture
def machines():
    if os.geteuid() or not (shutil.which("ip") and shutil.which("nft")):
        pytest.skip("network namespaces with packet loss need root, iproute2 and nftables")
    robot, desk = pair = [Machine(f"soundloc-{secrets.token_hex(4)}") for _ in range(2)]
    with ExitStack() as made:
        for machine in pair:
            if subprocess.run(["ip", "netns", "add", machine.name]).returncode:
                pytest.skip("this container may not make network namespaces")
            made.callback(subprocess.run, ["ip", "netns", "delete", machine.name])
        robot.run(f"ip link add wire type veth peer name wire netns {desk.name}")
        for number, machine in enumerate(pair, 1):
            machine.run("ip -batch -", f"address add 10.77.0.{number}/24 dev wire\nlink set wire up\nlink set lo up\n")
            machine.lose(5)
        for machine in pair:  # the kernel can take a second, and DDS passes over a link that is down when it starts
            deadline = time.monotonic() + 30
            while "state UP" not in machine.run("ip link show wire"):
                assert time.monotonic() < deadline
                time.sleep(0.05)
        yield pair


def test_capture_on_another_machine_over_a_link_that_loses_packets_and_then_fails(machines, graph, playing):
    def lines(key):
        whole = recorder.output.split("\n")[:-1]
        return [line for line in (json.loads(text) for text in whole if text.startswith("{")) if key in line]

    def hear_both_voices():
        since = time.time_ns()
        for azimuth in np.radians(two_voices.AZIMUTHS_DEG):
            graph.until(
                lambda: any(
                    abs(found - azimuth) < 0.1  # noqa: B023
                    for line in lines("stamp")
                    if line["stamp"] > since
                    for found in line["azimuths"]
                )
            )

    robot, desk = machines
    script = Path(__file__).with_name("recorder.py")
    recorder = graph.run([*desk.prefix, sys.executable, script, "--ros-args", "-r", f"__ns:={graph.namespace}"])
    graph.start(*STAGES, prefix=desk.prefix)
    graph.until(lambda: lines("load"))
    graph.start("capture", prefix=robot.prefix, **playing)
    graph.until(lambda: len(lines("stamp")) >= 60)
    hear_both_voices()
    assert desk.packets_lost() > 20
    assert np.median(np.diff([line["stamp"] for line in lines("stamp")])) == TENTH

    desk.lose(100)
    graph.let_pass(5)  # longer than the capture node's queue
    desk.lose(5)
    hear_both_voices()

    sources = lines("stamp")
    steps = np.diff([line["stamp"] for line in sources])
    assert 0 < steps.min() <= TENTH < steps.max()
    graph.until(lambda: lines("gaps") and int(lines("gaps")[-1]["gaps"]) >= (steps > TENTH).sum())
    assert_only_the_voices(np.degrees([azimuth for line in sources for azimuth in line["azimuths"]]))
    assert all(process.poll() is None for process in graph.processes)


def test_two_arrays_in_two_namespaces_do_not_interfere(tmp_path):
    audio = {
        "hrp2_head": two_voices.scene(),
        "pepper": np.roll(two_voices.scene(array="pepper"), 14 * BLOCK, axis=0),  # the other voice first
    }
    with ExitStack() as running:
        robots = []
        for array in audio:
            (tmp_path / array).mkdir()
            graph = running.enter_context(Graph(tmp_path / array))
            sources = graph.record(DoaArray, "doa/sources")
            graph.start_stages(array_file=array)
            microphones = Microphones(graph, frame_id=array)
            microphones.describe(channels=audio[array].shape[1])
            robots.append((array, microphones, sources))
        for start in range(0, 3 * RATE, BLOCK):
            for array, microphones, sources in robots:
                microphones.play(audio[array][start : start + BLOCK], sources)
        for array, _, sources in robots:
            assert {message.header.frame_id for message in sources} == {array}
            assert_same_sources(sources, locate(audio[array], array, rate=RATE))
