import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from soundloc_ros.audio.continuity import SECOND, AudioStream, Ordering
from soundloc_ros.audio.pcm import PcmDecoder
from soundloc_ros.errors import InputError

TENTH = SECOND // 10
DATA = bytes(1600 * 4)


@pytest.fixture
def faults():
    return []


@pytest.fixture
def stream(faults):
    return AudioStream(PcmDecoder("S16LE", 2), 16000, lambda kind, _: faults.append(kind))


def admitted(tenths, faults):
    ordering = Ordering(lambda kind, _: faults.append(kind))
    return [message for tenth in tenths for message in ordering.admit(tenth * TENTH, TENTH, tenth)[0]]


def test_repeated_and_overtaken_messages_are_dropped(faults):
    assert admitted([1, 2, 2, 5, 3, 4, 6, 1, 7], faults) == [1, 2, 5, 6, 7]
    assert faults == ["out of order"] * 4


def test_a_loop_loses_nothing(faults):
    assert admitted([*range(15)] * 2, faults) == [*range(15)] * 2
    assert faults == ["time jumps"]


def test_a_burst_of_repeats_is_no_loop(faults):
    assert admitted([*range(8), *range(2, 10)], faults) == [*range(10)]
    assert faults == ["out of order"] * 6


def test_stray_stamps_are_dropped(faults):
    assert admitted([50, 10**9, 51, 1, 10**9, 52], faults) == [50, 51, 52]
    assert faults == ["stray stamps", "out of order", "stray stamps"]


def test_a_long_gap_loses_nothing_more(faults):
    assert admitted([1, 2, 500, 501, 502], faults) == [1, 2, 500, 501, 502]
    assert not faults


def test_long_messages_are_not_taken_for_leaps(stream):
    assert [len(stream.take(DATA * 30, second * SECOND, 0)[0]) for second in (1, 4, 7)] == [1, 1, 1]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 30)))
def test_time_goes_back_only_when_it_says_so(tenths):
    ordering, last = Ordering(lambda *_: None), -1
    for tenth in tenths:
        messages, jumped = ordering.admit(tenth * TENTH, TENTH, tenth)
        assert (np.diff([-1 if jumped else last, *messages]) > 0).all()
        last = messages[-1] if messages else last


def test_jitter_is_no_gap_and_a_lost_message_is(stream, faults):
    stamps_ms = [1000, 1110, 1195, 1300, 1500]
    assert [stream.take(DATA, stamp * 10**6, 0)[0][0].lost for stamp in stamps_ms] == [0, 0, 0, 0, 1600]
    assert faults == ["gaps"]


def test_a_backlog_of_unstamped_audio_keeps_its_old_times(stream, faults):
    arrivals = [11, 12, 18, 18, 18, 18, 18, 18, 19]
    chunks = [stream.take(DATA, 0, arrival * TENTH)[0][0] for arrival in arrivals]
    assert [chunk.stamp_ns / TENTH for chunk in chunks] == pytest.approx(range(10, 19), abs=0.1)
    assert not faults


def test_a_message_that_ends_inside_a_sample_does_not_turn_the_channels(stream):
    with pytest.raises(InputError, match="not whole samples"):
        stream.take(DATA[:-2], SECOND, 0)
    chunks, _ = stream.take(np.array([16384, 0], "<i2").tobytes(), 2 * SECOND, 0)
    assert chunks[0].audio.tolist() == [[0.5, 0.0]]
