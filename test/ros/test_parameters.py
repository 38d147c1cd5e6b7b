"""Lifecycle, parameters and services."""

import numpy as np
import pytest
from ament_index_python import get_package_share_directory
from harness import Microphones
from rcl_interfaces.srv import DescribeParameters, GetParameters
from std_srvs.srv import Trigger

from soundloc_ros.framing import RATE
from soundloc_ros.msg import DoaArray
from soundloc_ros.srv import NoiseFile


def test_a_bad_value_fails_configure_by_name_until_it_is_put_right(graph):
    graph.start("markers", autostart=False, **{"markers.length": -1})
    assert graph.state("markers") == "unconfigured"
    assert not graph.change_state("markers", "configure")
    graph.diagnosis("markers", "markers.length must be between 0.05 and 50")

    assert graph.set("markers", "markers.length", 2).successful
    assert graph.set("markers", "array_file", "pepper").successful
    assert all(graph.change_state("markers", transition) for transition in ("configure", "activate"))
    assert graph.set("markers", "markers.length", 3.0).successful
    for value in (99.0, 99, "long"):
        assert "markers.length" in graph.set("markers", "markers.length", value).reason
    assert "only while the node is unconfigured" in graph.set("markers", "array_file", "hrp2_head").reason

    (described,) = graph.call(DescribeParameters, "markers/describe_parameters", names=["markers.length"]).descriptors
    assert "arrows" in described.description
    assert described.floating_point_range[0].to_value == 50

    assert graph.change_state("markers", "deactivate")
    graph.until(lambda: not graph.node.count_subscribers("doa/sources"))
    assert graph.change_state("markers", "cleanup")
    assert graph.set("markers", "array_file", "hrp2_head").successful


def test_misspelt_parameters_are_named_and_other_packages_are_tolerated(graph):
    stft = graph.start("stft", metod="bayes", sensitivity=0.5, wheel_radius=0.1, **{"counter.sensitivty": 0.5})
    assert graph.exit_status(stft) == 2
    warning, error = stft.output.splitlines()
    assert "ignoring the parameter wheel_radius" in warning
    assert "metod; did you mean method?" in error
    assert error.count("did you mean counter.sensitivity?") == 2


def test_an_array_through_a_parameter_file_as_people_type_it(graph, tmp_path):
    lines = ["/**:", "  ros__parameters:", "    array:", "      model: free_field", "      x: [0, 32e-3, -0.032]"]
    lines += ["      y: [0.032, 0, 0]", "      z: [0, 0, 0]", "      channels: [1, 2, 3]"]
    path = tmp_path / "tête de robot.yaml"
    path.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    shipped = f"{get_package_share_directory('soundloc_ros')}/config/soundloc.yaml"
    graph.start("stft", arguments=["--params-file", shipped, "--params-file", path])
    (x,) = graph.call(GetParameters, "stft/get_parameters", names=["array.x"]).values
    assert list(x.double_array_value) == [0, 0.032, -0.032]
    Microphones(graph).describe(channels=3)
    graph.diagnosis("stft", "the array uses channel 3")


@pytest.mark.parametrize("text", [None, "method: bayes", "/**: [", "/**:\n ros__parameters:\n  a: [1, one]"])
def test_a_bad_parameter_file_gets_a_failing_status_and_its_name(graph, tmp_path, text):
    path = tmp_path / "robot.yaml"
    if text:
        path.write_text(text)
    stft = graph.start("stft", arguments=["--params-file", path])
    assert graph.exit_status(stft) == 2
    assert "robot.yaml" in stft.output.splitlines()[-1]


def test_a_mask_takes_effect_live_and_a_dead_channel_is_named(graph, scene):
    candidates = graph.record(DoaArray, "doa/candidates")
    graph.start("stft", "localizer")
    microphones = Microphones(graph)
    microphones.describe()

    def azimuths(audio):
        candidates.clear()
        microphones.play(audio, candidates)
        return np.degrees([doa.azimuth for message in candidates for doa in message.doas])

    assert (abs(azimuths(scene[: 2 * RATE]) - 35) < 10).any()
    assert "pairs" in graph.set("localizer", "localizer.masked_azimuths_deg", [0.0]).reason
    assert graph.set("localizer", "localizer.masked_azimuths_deg", [0, 70]).successful
    masked = azimuths(scene[: 4 * RATE] * [1, 1, 0, 1, 1, 1, 1, 1])
    assert len(masked) and (abs(masked - 35) > 35).all()
    graph.diagnosis("localizer", "dead channels (from 0): 2;")


def test_room_noise_is_saved_reset_and_loaded(graph, scene, tmp_path):
    def save(name, **fields):
        return graph.call(NoiseFile, "localizer/save_noise", path=name, **fields)

    def learnt():
        assert save("probe.npz", overwrite=True).success
        return np.load(tmp_path / "probe.npz")["covariance"]

    candidates = graph.record(DoaArray, "doa/candidates")
    graph.start("stft", "localizer", noise_file=tmp_path / "room.npz")
    microphones = Microphones(graph)
    microphones.describe()
    microphones.play(scene[:RATE], candidates)
    assert save("").success
    room = learnt()
    assert abs(room).max() > 0

    (tmp_path / "notes.txt").write_text("mine")
    assert not save("").success
    assert not save("notes.txt", overwrite=True).success
    assert not graph.call(NoiseFile, "localizer/load_noise", path="notes.txt").success
    assert (tmp_path / "notes.txt").read_text() == "mine"

    assert graph.call(Trigger, "localizer/reset_noise").success
    microphones.play(scene[:RATE] / 10, candidates)
    assert abs(learnt()).max() < abs(room).max() / 10
    assert graph.call(NoiseFile, "localizer/load_noise").success
    np.testing.assert_allclose(learnt(), room, rtol=1e-4)

    assert all(graph.change_state("localizer", step) for step in ("deactivate", "cleanup", "configure"))
    np.testing.assert_allclose(learnt(), room, rtol=1e-4)
