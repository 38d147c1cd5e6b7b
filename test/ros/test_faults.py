"""What goes wrong on a robot, done to the running nodes."""

import time

import numpy as np
import pytest
import two_voices
from builtin_interfaces.msg import Duration
from harness import (
    BLOCK,
    STAGES,
    TENTH,
    Microphones,
    assert_only_the_voices,
    assert_same_sources,
    azimuths_deg,
    lasting,
    stamps,
)

from soundloc_ros.api import locate
from soundloc_ros.audio.continuity import SECOND
from soundloc_ros.framing import RATE
from soundloc_ros.msg import Doa, DoaArray, Spectra
from soundloc_ros.nodes.messages import MOST_DOAS, header, sequence
from soundloc_ros.nodes.topics import DEPTH

AUDIO = two_voices.scene()
BLOCKS = AUDIO.reshape(-1, BLOCK, 8)
YEAR = 365 * 86400 * SECOND


@pytest.fixture
def sources(graph):
    return graph.record(DoaArray, "doa/sources")


def connect(graph, **options):
    microphones = Microphones(graph, **options)
    microphones.describe()
    return microphones


def send_blocks(microphones, start_ns, numbers):
    for number in numbers:
        microphones.next_ns = start_ns + number * TENTH
        microphones.send(BLOCKS[number])


def test_each_node_is_killed_and_restarted(graph, sources, playing):
    def heard_since(time_ns):
        return any(message.doas for message, stamp in zip(sources, stamps(sources), strict=True) if stamp > time_ns)

    processes = graph.start_stages() | {"capture": graph.start("capture", **playing)}
    graph.until(lambda: heard_since(0))
    for node, after in [("capture", "stft"), ("stft", "localizer"), ("localizer", "counter"), ("counter", None)]:
        processes[node].kill()
        if after:
            graph.until(lambda: "nothing" in graph.status(after).message)  # noqa: B023
        restarted_ns = time.time_ns()
        graph.start(node, **playing)
        graph.until(lambda: heard_since(restarted_ns))  # noqa: B023
    assert (np.diff(stamps(sources)) > 0).all()
    assert_only_the_voices(azimuths_deg(sources))


def test_audio_that_is_dropped_repeated_and_reordered(graph, sources):
    graph.start_stages()
    microphones = connect(graph)
    start = microphones.next_ns
    send_blocks(microphones, start, [*range(8), 7, 9, 8, *range(10, 22), *range(17, 24), *range(25, 30)])
    graph.until(lambda: start + 30 * TENTH in stamps(sources))

    assert stamps(sources) == [start + (number + 1) * TENTH for number in range(30) if number not in (8, 24)]
    two_voices.assert_found(lasting(sources).values())
    assert len(lasting(sources)) == 2
    graph.until(lambda: [graph.counted(node, "gaps") for node in STAGES] == [2, 2, 2])
    assert [graph.counted("stft", kind) for kind in ("out of order", "time jumps")] == [7, 0]


def test_a_stray_stamp_changes_nothing_but_a_clock_that_is_set_is_followed(graph, sources):
    graph.start_stages()
    microphones = connect(graph)
    start = microphones.next_ns
    for first, stray in [(0, YEAR), (10, -YEAR)]:
        send_blocks(microphones, start, range(first, first + 10))
        send_blocks(microphones, start + stray, [20])
    send_blocks(microphones, start, range(20, 30))
    graph.until(lambda: start + 30 * TENTH in stamps(sources))
    assert_same_sources(sources, locate(AUDIO, rate=RATE))
    graph.until(lambda: [graph.counted("stft", kind) for kind in ("stray stamps", "out of order")] == [1, 1])

    sources.clear()
    send_blocks(microphones, start + YEAR, range(30))
    graph.until(lambda: len(sources) == 30)
    assert stamps(sources) == [start + YEAR + (number + 1) * TENTH for number in range(30)]
    two_voices.assert_found(lasting(sources).values())


def test_the_format_changes_in_mid_stream(graph, sources):
    graph.start_stages()
    microphones = connect(graph)
    microphones.play(AUDIO[: 15 * BLOCK], sources)
    microphones.describe(channels=2)
    microphones.send(AUDIO[:BLOCK, :2])
    graph.diagnosis("stft", "2 channel(s), but the array has 8")
    microphones.describe(rate=48000, sample_format="S16LE")
    microphones.play(two_voices.scene(48000)[45 * BLOCK :], sources)

    assert len(sources) == 30
    two_voices.assert_found(lasting(sources).values())
    graph.until(lambda: graph.counted("stft", "format changes") == 2)


def test_malformed_messages_are_refused_and_change_nothing(graph, sources):
    def spectra(value=0.0, count=32, **fields):
        values = sequence("f", np.full(count, value, np.float32))
        return Spectra(**{"header": now, "mics": 8, "bins": 2, "values": values, **fields})

    def candidates(count=1, seconds=1, **fields):
        doa = Doa(**{"azimuth_std": 0.1, "elevation_std": 0.1, **fields})
        return DoaArray(header=now, duration=Duration(sec=seconds), doas=[doa] * count)

    graph.start_stages()
    microphones = connect(graph)
    microphones.play(AUDIO[: 10 * BLOCK], sources)
    now = header(microphones.next_ns + TENTH, "")
    for size in (0, 3, 32 * BLOCK + 1):
        microphones.send(AUDIO[:0], bytes(size))
    bad_spectra = [Spectra(), spectra(), spectra(count=33), spectra(np.nan), spectra(mics=2**32 - 1)]
    bad_candidates = [
        DoaArray(),
        candidates(seconds=-1),
        candidates(azimuth=np.nan),
        candidates(azimuth_std=0.0),
        candidates(support=np.inf),
        candidates(MOST_DOAS + 1),
    ]
    for topic, messages in [("spectra", bad_spectra), ("doa/candidates", bad_candidates)]:
        publisher = graph.publisher(type(messages[0]), topic)
        for message in messages:
            publisher.publish(message)
    graph.until(lambda: [graph.counted(node, "refused") for node in STAGES] == [2, 5, 6])

    send_blocks(microphones, microphones.next_ns - 10 * TENTH, range(10, 30))
    graph.until(lambda: microphones.next_ns in stamps(sources))
    assert_same_sources(sources, locate(AUDIO, rate=RATE))


def test_a_starved_node_keeps_a_bounded_queue_and_true_stamps(graph, sources, playing):
    localizer = graph.start_stages()["localizer"]
    graph.start("capture", **playing)
    graph.until(lambda: len(sources) >= 30)
    with graph.starving(localizer, seconds=8):
        starved_ns = time.time_ns()
    resumed_ns = time.time_ns()
    graph.until(lambda: stamps(sources)[-1] > resumed_ns + SECOND)

    late = [stamp for stamp in stamps(sources) if starved_ns < stamp < starved_ns + 8 * SECOND]
    assert len(late) <= 2 * DEPTH  # the subscriber's queue, and the publisher's
    assert (np.diff(stamps(sources)) > 0).all()
    for message, stamp in zip(sources[30:], stamps(sources[30:]), strict=True):
        block = (stamp - stamps(sources)[0]) // TENTH % 30
        if block in (12, 26) and message.doas:  # each voice is reported for the time when it sounded
            assert abs(azimuths_deg([message]) - two_voices.AZIMUTHS_DEG[block > 15]).min() < 5
    assert_only_the_voices(azimuths_deg(sources))
    graph.until(lambda: graph.counted("localizer", "stalls") and graph.counted("localizer", "gaps"))


def test_a_frozen_subscriber_does_not_silence_a_topic_for_the_others(graph, sources):
    spectra, localizer = graph.record(Spectra, "spectra"), graph.start_stages()["localizer"]
    microphones = connect(graph)
    microphones.play(AUDIO[: 5 * BLOCK], sources)
    graph.until(lambda: len(spectra) == 5)
    with graph.starving(localizer, seconds=0):
        microphones.play(AUDIO, spectra)  # four times what shared memory holds
    assert len(spectra) == 35


def test_unstamped_audio_that_waited_for_a_starved_node_is_not_stamped_as_new(graph, sources):
    stft = graph.start_stages()["stft"]
    microphones = connect(graph, stamped=False)
    microphones.play(AUDIO[:BLOCK], sources)
    with graph.starving(stft, seconds=3):
        microphones.send(AUDIO[BLOCK : 2 * BLOCK])
        sent_ns = time.time_ns()
    graph.until(lambda: len(sources) == 2)
    assert stamps(sources)[-1] < sent_ns + SECOND // 2


@pytest.mark.parametrize("moment", ["starting", "playing"])
def test_ctrl_c_stops_every_node_cleanly(graph, sources, playing, moment):
    process = graph.start("capture", *STAGES, "markers", "separator", **playing)
    graph.until(lambda: "preparing" in process.output if moment == "starting" else lasting(sources))
    assert process.interrupt() == 0
    assert "error" not in process.output.lower(), process.output
