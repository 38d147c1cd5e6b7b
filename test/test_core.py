"""Settings, manifolds, the STFT, the simulator and the direction of imports."""

import ast
from pathlib import Path

import numpy as np
import pytest

from soundloc_ros.api import InputError, MicArray, Settings, load_array, override
from soundloc_ros.arrays.fold import Fold
from soundloc_ros.arrays.grid import Grid
from soundloc_ros.doa import even_directions, unit_vectors
from soundloc_ros.lab.rooms import LEAD, Room
from soundloc_ros.localize.methods import METHODS
from soundloc_ros.stft import Stft

SOURCE = Path(__file__).parents[1] / "soundloc_ros"
FRAMING = METHODS["bayes"].framing


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"counter.sensitivty": 0.5}, "did you mean counter.sensitivity"),
        ({"counter.sensitivity": 2}, "counter.sensitivity must be between"),
        ({"counter.sensitivity": "nan"}, "must be a number"),
        ({"method": "guess"}, "method must be one of"),
        ({"localizer.low_hz": 5000, "localizer.high_hz": 4000}, "must be below"),
        ({"localizer.masked_azimuths_deg": [1, 2, 3]}, "pairs"),
    ],
)
def test_a_bad_setting_is_named(values, message):
    with pytest.raises(InputError, match=message):
        override(Settings(), values)


def test_a_rigid_sphere_meets_its_textbook_limits():
    sphere = MicArray.rigid_sphere(np.array([[0.1, 0, 0], [-0.1, 0, 0]]))
    low, high = sphere.manifold.response(np.eye(3)[:1], np.array([40.0, 20000.0]))[:, 0]
    assert np.angle(low) == pytest.approx(1.5 * 2 * np.pi * 40 / 343 * np.array([0.1, -0.1]), rel=0.01)
    assert abs(high[0]) == pytest.approx(2, rel=0.02)


def test_the_diffuse_field_of_an_open_pair_is_a_sinc():
    frequencies = np.linspace(100, 5000, 20)
    covariance = MicArray.free_field(np.array([[0, 0.05, 0], [0, -0.05, 0]])).diffuse_covariance(frequencies)
    assert covariance[:, 0, 1] == pytest.approx(np.sinc(2 * frequencies * 0.1 / 343), abs=0.01)


@pytest.mark.parametrize(
    ("spanned", "folded"), [([1], [0.8, 0.6, 0]), ([0, 1], [-0.48, 0.6, 0.64]), ([1, 2], [0.48, 0.6, -0.64])]
)
def test_a_fold_keeps_the_delays_and_picks_the_stated_side(spanned, folded):
    points = np.vstack([np.zeros(3), np.eye(3)[spanned]])
    assert Fold.of(points).apply(np.array([-0.48, 0.6, -0.64])) == pytest.approx(folded)


@pytest.mark.parametrize("preset", ["hrp2_head", "matrix_voice", "playstation_eye"])
def test_the_grid_covers_what_an_array_can_tell_apart(preset):
    array = load_array(preset)
    nearest = (array.fold.apply(even_directions(500)) @ Grid.of(array).directions.T).max(axis=1)
    assert np.degrees(np.arccos(nearest.min())) < 4.6


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_the_stft_finds_a_tone_at_its_frequency_and_power(rate):
    tone = np.sin(2 * np.pi * 1000 * np.arange(rate) / rate)[:, None]
    spectra = Stft(FRAMING, rate, 1).process(tone)
    power = abs(spectra.values[-1, 0]) ** 2
    assert len(spectra.values) == 80
    assert FRAMING.frequencies[power.argmax()] == 1000
    assert power.sum() == pytest.approx(0.5, rel=0.01)


def test_a_simulated_room_has_its_reverberation_time_and_its_direct_gain():
    room = Room(load_array("matrix_voice"), (8, 9, 2.5), (4, 4, 1.2), 0.5)
    response = room.response(2 * unit_vectors(0.3), np.random.default_rng(0))
    remaining_db = 10 * np.log10(np.cumsum((response.reverberation[::-1] ** 2).sum(axis=1))[::-1])
    assert 60 * 0.2 / (remaining_db[1000] - remaining_db[4200]) == pytest.approx(0.5, rel=0.1)
    assert response.direct[LEAD, 0] == pytest.approx(0.5, rel=0.05)


def test_imports_follow_the_flow():
    ros = ("rclpy", "launch", "launch_ros", "ament_index_python", "rcl_interfaces", "builtin_interfaces")
    may_use_lab = ("lab", "cli/train.py", "cli/reproduce.py")
    for path in SOURCE.rglob("*.py"):
        place = path.relative_to(SOURCE).as_posix()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = getattr(node, "module", None) or node.names[0].name
                top = module.partition(".")[0]
                if top in ros or top.endswith("_msgs") or module.startswith(("soundloc_ros.msg", "soundloc_ros.nodes")):
                    assert place.startswith("nodes/"), f"{place} imports {module}"
                if top == "sklearn" or module.startswith("soundloc_ros.lab"):
                    assert place.startswith(may_use_lab), f"{place} imports {module}"


def test_python_callers_get_plain_errors_too():
    with pytest.raises(InputError, match="method must be one of"):
        Settings(method="musik")
    for audio in (np.zeros(100), np.zeros((100, 8), np.int16)):
        with pytest.raises(InputError, match="of floats"):
            load_array("hrp2_head").select(audio)
