"""The counter on made-up candidates: ids, motion, clutter and a turning head."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from soundloc_ros.api import DOA, DoaBlock, Settings, load_array, override
from soundloc_ros.count.counter import Counter
from soundloc_ros.doa import wrap

HEAD = load_array("hrp2_head")


def candidates(time, azimuths_deg, rng):
    """A candidate about a degree from each azimuth, its support as uneven as a talker's, and two of clutter."""
    doas = np.zeros(len(azimuths_deg) + 2, DOA)
    azimuths = [*rng.normal(azimuths_deg, 1), *rng.uniform(-180, 180, 2)]
    doas["azimuth"], doas["elevation"] = wrap(np.radians(azimuths)), rng.normal(0, 0.02, len(doas))
    doas["azimuth_std"], doas["elevation_std"], doas["frequency"] = 0.026, 0.05, rng.uniform(1500, 3500, len(doas))
    doas["support"], doas["confidence"], doas["level"] = 1 + rng.exponential(8, len(doas)), 0.99, -30
    doas["level"] += 10 * np.log10(doas["support"] / 8)
    doas["support"][-2:], doas["confidence"][-2:], doas["level"][-2:] = 0.15, 0.1, -55
    return DoaBlock(time, 0.1, doas)


def follow(azimuths_at, seconds, rotation_at=lambda _: None, settings=None):
    counter, rng = Counter(HEAD, settings or Settings()), np.random.default_rng(0)
    times = np.arange(1, round(seconds * 10) + 1) / 10
    return {time: counter.process(candidates(time, azimuths_at(time), rng), rotation_at(time)).doas for time in times}


def id_at(doas, azimuth_deg, within=3):
    (found,) = doas["id"][np.degrees(abs(wrap(doas["azimuth"] - np.radians(azimuth_deg)))) < within]
    return found


@pytest.mark.parametrize("method", ["bayes", "cics"])
def test_it_counts_talkers_and_not_clutter(method):
    def talking(time):
        """After 2 s, each falls silent between words for a different 0.2 s in every 0.6."""
        return np.delete([180, 20, 90], round(time * 10) // 2 % 3) if time > 2 else []

    reports = follow(talking, 4, settings=override(Settings(), {"method": method}))
    assert [len(reports[time]) for time in (1.0, 2.0, 3.0, 4.0)] == [0, 0, 3, 3]
    assert len({id_at(reports[4.0], azimuth) for azimuth in (180, 20, 90)}) == 3


def test_an_id_outlasts_a_pause():
    reports = follow(lambda time: [60] if time <= 2 or time > 12 else [-30], 13)
    assert len(reports[5.0]) == 1
    assert id_at(reports[13.0], 60) == id_at(reports[2.0], 60) != id_at(reports[5.0], -30)


def test_an_id_follows_one_who_stands_walks_and_stops():
    def place(time):
        return 150 + 30 * np.clip(time - 3, 0, 4)

    reports = follow(lambda time: [place(time)], 9)
    ids = [id_at(doas, place(time), within=8) for time, doas in reports.items() if len(doas)]
    assert set(ids) == {1} and len(ids) >= 0.95 * len(reports)


def test_ids_cross():
    reports = follow(lambda time: [-60 + 20 * time, 45 - 15 * time], 6)
    assert id_at(reports[6.0], 60) == id_at(reports[1.0], -40)
    assert id_at(reports[6.0], -45) == id_at(reports[1.0], 30)


def test_a_source_keeps_its_bearing_while_the_head_turns():
    def head(time):
        return Rotation.from_euler("z", 90 * time, degrees=True).as_matrix()

    reports = follow(lambda time: [70 - 90 * time], 5, head)
    assert {id_at(doas, 70) for time, doas in reports.items() if time > 0.2} == {1}


def test_time_going_back_forgets_the_sources_and_reuses_no_id():
    counter, rng = Counter(HEAD, Settings()), np.random.default_rng(0)
    ids = [[counter.process(candidates(block / 10, [10], rng)) for block in range(1, 9)][-1].doas["id"] for _ in "ab"]
    assert np.concatenate(ids).tolist() == [1, 2]


def test_an_echo_is_no_source_even_in_a_departed_talkers_track():
    counter, rng, counts = Counter(HEAD, Settings()), np.random.default_rng(0), []
    for block in range(1, 161):
        heard = candidates(block / 10, [-45] if block <= 80 else [-70, -45] * (block > 100), rng)
        if block > 100:
            talker, echo = heard.doas[:2]
            echo["support"], echo["confidence"], echo["level"] = talker["support"] / 15, 0.5, talker["level"] - 12
        counts.append(len(counter.process(heard).doas))
    assert counts[79] == 1 and set(counts[130:]) == {1}


def test_more_sources_than_slots_do_no_harm():
    counter, rng = Counter(HEAD, Settings()), np.random.default_rng(0)
    for block in range(1, 200):
        flood = candidates(block / 10, rng.uniform(-180, 180, 40), rng)
        flood.doas["support"] *= 0.3  # a block has only 176 zones to give
        doas = counter.process(flood).doas
        assert all(np.isfinite(doas[name]).all() for name in DOA.names)
    for block in range(200, 240):
        doas = counter.process(candidates(block / 10, [33], rng)).doas
    assert len(doas) == 1 and id_at(doas, 33)
