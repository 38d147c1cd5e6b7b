"""The main job, through the real nodes."""

import numpy as np
import pytest
from harness import PROGRAMS, SCENE, TALKERS, Microphones, assert_same_sources

from soundloc_ros.arrays.files import load_array
from soundloc_ros.audio.continuity import SECOND
from soundloc_ros.doa import DOA
from soundloc_ros.framing import RATE
from soundloc_ros.localize.methods import METHODS
from soundloc_ros.msg import DoaArray, Spectra
from soundloc_ros.nodes.demo import compare
from soundloc_ros.nodes.messages import nanoseconds, read_spectra
from soundloc_ros.nodes.topics import LARGEST_BYTES
from soundloc_ros.pipeline import Pipeline


@pytest.fixture(scope="module")
def expected(scene):
    blocks = Pipeline(load_array("hrp2_head"), RATE).process(scene)
    assert any(len(block.doas) for block in blocks)
    return blocks


def test_separate_nodes_give_the_pipelines_sources_however_the_audio_is_cut(graph, scene, expected):
    sources = graph.record(DoaArray, "doa/sources")
    graph.start_stages()
    microphones = Microphones(graph, frame_id="head")
    microphones.describe()
    start = microphones.next_ns
    microphones.play(scene, sources, chunk=701)

    assert_same_sources(sources, expected)
    assert [nanoseconds(message.header.stamp) - start for message in sources] == [
        block * SECOND // 10 for block in range(1, len(expected) + 1)
    ]
    assert {(message.header.frame_id, nanoseconds(message.duration)) for message in sources} == {("head", SECOND // 10)}
    assert [process.interrupt() for process in graph.processes] == [0, 0, 0]


def test_one_process_plays_a_file_to_the_same_sources(graph, expected):
    sources = graph.record(DoaArray, "doa/sources")
    playing = {"capture.file": SCENE, "capture.speed": 3, "capture.wait_for": "doa/sources"}
    assert graph.exit_status(graph.start("capture", "stft", "localizer", "counter", **playing)) == 0
    graph.until(lambda: len(sources) >= len(expected), patience=10)
    assert_same_sources(sources, expected)


def test_the_demo_finds_each_talker(graph):
    demo = graph.run([PROGRAMS / "demo"])
    assert graph.exit_status(demo) == 0, demo.output
    assert "Each talker was found" in demo.output


def test_the_demo_fails_on_a_missed_talker_or_a_ghost():
    truth = np.zeros(len(TALKERS) + 1, DOA)
    truth["id"] = np.arange(len(truth)) + 1
    for angle in ("azimuth", "elevation"):
        truth[angle][:-1] = np.radians([talker[f"{angle}_deg"] for talker in TALKERS])
    assert [compare([doas] * 10, TALKERS)[1] for doas in (truth[:-1], truth[1:-1], truth)] == [True, False, False]


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"capture.file": "missing.wav"}, "missing.wav"),
        ({"capture.file": SCENE, "array_file": "pepper"}, "8 channel(s), but the array has 4"),
        ({"capture.file": SCENE, "array_file": SCENE.with_suffix(".json")}, "scene.json"),
    ],
)
def test_bad_input_gets_one_line_and_a_failing_status(graph, parameters, words):
    capture = graph.start("capture", **parameters)
    assert graph.exit_status(capture) == 2
    (line,) = capture.output.splitlines()
    assert words in line


def test_the_method_sets_the_stft_and_large_spectra_are_split(graph):
    """Sixteen microphones' block of `mcmc` is over the size that DDS carries safely."""
    spectra, sources = graph.record(Spectra, "spectra"), graph.record(DoaArray, "doa/sources")
    graph.start("stft", "localizer", "counter", method="mcmc", array_file="minidsp_uma16")
    microphones, framing = Microphones(graph), METHODS["mcmc"].framing
    microphones.describe(channels=16)
    microphones.send(np.random.default_rng(0).normal(0, 0.01, (framing.block_frames * framing.hop, 16)))
    graph.until(lambda: sources and sum(len(read_spectra(each).values) for each in spectra) == framing.block_frames)
    assert len(spectra) > 1
    assert max(4 * len(message.values) for message in spectra) <= LARGEST_BYTES
    assert nanoseconds(sources[0].header.stamp) == microphones.next_ns
