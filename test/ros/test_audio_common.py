"""The STFT node, fed as audio_common's own capture node would feed it."""

import numpy as np
import pytest
from audio_common_msgs.msg import AudioData, AudioInfo
from harness import BLOCK, Microphones
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data

from soundloc_ros.audio.continuity import SECOND
from soundloc_ros.framing import RATE
from soundloc_ros.localize.methods import METHODS
from soundloc_ros.msg import Spectra
from soundloc_ros.nodes.messages import nanoseconds, read_spectra
from soundloc_ros.stft import Stft

SOUND = np.random.default_rng(0).integers(-50, 50, (9600, 8)) / 128  # exact in every format


@pytest.fixture
def spectra(graph):
    messages = graph.record(Spectra, "spectra")
    graph.start("stft")
    graph.settle("stft")
    return messages


def assert_spectra_arrive(graph, messages, audio, rate=RATE):
    expected = Stft(METHODS["bayes"].framing, rate, 8).process(audio).values
    graph.until(lambda: sum(len(message.values) for message in messages) >= 2 * expected.size)
    np.testing.assert_array_equal(np.concatenate([read_spectra(message).values for message in messages]), expected)


def test_formats_and_rates_changing_in_mid_stream(graph, spectra):
    microphones = Microphones(graph)
    for name, rate, data in [
        ("S16LE", 16000, (SOUND * 2**15).astype("<i2")),
        ("S32BE", 48000, (SOUND * 2**31).astype(">i4")),
        ("U8", 32000, (SOUND * 2**7 + 2**7).astype("u1")),
    ]:
        spectra.clear()
        microphones.describe(rate=rate, sample_format=name)
        microphones.send(SOUND, data.tobytes())
        assert_spectra_arrive(graph, spectra, SOUND, rate)
    graph.diagnosis("stft", "changed to 8 channels of U8")


def test_small_chunks_are_batched_and_their_unstamped_twins_ignored(graph, spectra):
    microphones = Microphones(graph)
    twin = graph.publisher(AudioData, "audio")
    microphones.describe()
    twin.publish(AudioData(data=bytes(BLOCK * 32)))
    microphones.play(SOUND, spectra, chunk=160)
    assert len(spectra) == 6
    assert_spectra_arrive(graph, spectra, SOUND)
    assert spectra[0].header.frame_id == "microphones"


def test_info_that_was_latched_before_the_node_started_is_heard(graph):
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    info = AudioInfo(channels=8, sample_rate=RATE, sample_format="S16LE", coding_format="wave")
    graph.publisher(AudioInfo, "audio_info", latched, subscribers=0).publish(info)
    graph.start("stft")
    assert graph.until(lambda: graph.reading("stft", "format")) == "8 channels of S16LE at 16000 Hz"


def test_audio_waits_for_its_info(graph, spectra):
    microphones = Microphones(graph)
    microphones.send(SOUND[:BLOCK])
    graph.diagnosis("stft", "audio arrives, but not its format")
    microphones.describe()
    assert_spectra_arrive(graph, spectra, SOUND[:BLOCK])


def test_unstamped_audio_is_continuous_and_stamped_on_arrival(graph, spectra):
    microphones = Microphones(graph, stamped=False)
    microphones.describe()
    before = graph.node.get_clock().now().nanoseconds
    microphones.play(SOUND, spectra)
    assert_spectra_arrive(graph, spectra, SOUND)
    assert before <= nanoseconds(spectra[0].header.stamp) + SECOND // 10 <= graph.node.get_clock().now().nanoseconds


def test_a_best_effort_publisher_is_heard(graph, spectra):
    microphones = Microphones(graph, qos=qos_profile_sensor_data)
    microphones.describe()
    graph.until(lambda: microphones.send(SOUND[:BLOCK]) or spectra)


def test_diagnostics_say_what_to_change(graph, spectra):
    graph.diagnosis("stft", f"nothing publishes {graph.namespace}/audio_stamped")
    microphones = Microphones(graph)
    microphones.describe(channels=1, sample_format="S16LE", coding_format="mp3")
    status = graph.diagnosis("stft", "`format` to wave and `channels` to")
    assert status.level == status.ERROR
    microphones.describe(channels=6)
    graph.diagnosis("stft", "6 channel(s), but the array has 8")
    microphones.describe()
    graph.diagnosis("stft", "test has sent nothing")

    microphones.send(SOUND[:BLOCK] * [1, 1, 1, 9, 1, 1, 1, 1])
    microphones.next_ns += SECOND // 2
    microphones.send(SOUND[:BLOCK])
    graph.diagnosis("stft", "clipped channels (from 0): 3;")
    graph.until(lambda: len(spectra) == 2 and graph.reading("stft", "gaps") == "1")
    assert [message.first_sample for message in spectra] == [0, 6 * BLOCK]
