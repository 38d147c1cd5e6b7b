import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from two_voices import run_capped

from soundloc_ros.arrays.files import load_array, make_array, preset_names, save_array
from soundloc_ros.errors import InputError

CLEAN = """\
/**:
  ros__parameters:
    array:
      model: free_field
      x: [0.01, 0.0, -0.01]
      y: [0.0, 0.02, 0.0]
      z: [0.0, 0.0, 0.0]
      channels: [8, 9, 10]
"""


@pytest.fixture
def load(tmp_path):
    def from_text(text):
        (tmp_path / "array.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_array(tmp_path / "array.yaml")

    return from_text


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("0.0,", "0,"),
        CLEAN.replace("0.01", "1e-2"),
        CLEAN.replace("0.01", ".01").replace("0.02", "'0.02'").replace("-", "\N{MINUS SIGN}"),
        CLEAN.replace("8, 9, 10", "08, 9.0, 010,"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("[0.0, 0.02, 0.0]", "\n      - 0\n      - 0.02  # left\n      - 0"),
        CLEAN.replace("    array:\n", "").replace("      ", "    array."),
        CLEAN.replace("/**:\n  ros__parameters:\n", ""),
        CLEAN.replace("      model: free_field\n", ""),
        CLEAN.replace("/**", "robot:\n stft") + "    frame_id: head\n",
        CLEAN + CLEAN.replace("/**", "counter"),
        CLEAN.replace("/**:", "stft: &shared") + "counter:\n  <<: *shared\n",
    ],
)
def test_files_as_people_type_them_give_the_clean_array(load, text):
    array = load(text)
    assert array.positions.tolist() == [[0.01, 0, 0], [0, 0.02, 0], [-0.01, 0, 0]]
    assert array.channels == (8, 9, 10)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("channels", "chanels", "no key array.chanels; did you mean channels"),
        ("array:", "aray:", "did you mean array"),
        ("ros__", "ros_", "not under `ros__parameters`"),
        ("      channels", "    channels", "`channels` must be indented under `array:`"),
        ("      channels", "    chanels", "`chanels` must be indented under `array:`; did you mean channels"),
        ("10]\n", "10]\n    file: a.zip\n", "`file` must be indented"),
        ("      channels", "  channels", "channels is not under `ros__parameters`"),
        ("      x", "\tx", "line 5: .*not tabs"),
        ("model: ", "model:\N{NO-BREAK SPACE}", "line 4 has a no-break space"),
        ("free_field", "freefield", "model must be one of"),
        ("free_field", "measured", "needs array.file"),
        ("free_field", "rigid_sphere", "one distance from the origin"),
        ("model: free_field", "model: free_field\n      file: a.zip", "file is for `model: measured`"),
        ("model: free_field", "file: a.zip", "cannot read .*a.zip"),
        ("model: free_field", "format_version: 2", "format_version is 2"),
        ("model: free_field", "z: [1, 1, 1]", "array.z has different values on lines 4 and 7"),
        ("0.01", "10", "metres, not millimetres"),
        ("0.01,", "0,01,", "have 4, 3 and 3 numbers"),
        ("0.01,", "0.01", "commas between"),
        ("0.02", "2cm", "plain numbers.*2cm"),
        ("0.02", "nan", "plain numbers"),
        ("0.02", "[0.02]", "flat list"),
        ("-0.01", "0.01", "microphones 0 and 2 .* coincide"),
        ("      z: [0.0, 0.0, 0.0]\n", "", "array.z is missing"),
        ("[0.0, 0.0, 0.0]", "0.0", "array.z is '0.0'"),
        ("[0.0, 0.0, 0.0]", "[9, 9, 9]", "from the array's own centre"),
        ("8, 9, 10", "8, 9", "2 channels for 3 microphones"),
        ("8, 9, 10", "8, 9, 9", "channel 9 twice"),
        ("8, 9, 10", "8, 9, -1", "whole numbers"),
        ("8, 9, 10", "8, 9, 1.5", "whole numbers"),
        (CLEAN, "", "no parameters"),
        (CLEAN, "<<: [a]", "no `array:` section"),
    ],
)
def test_a_mistake_is_named(load, old, new, cause):
    with pytest.raises(InputError, match=f"array.yaml.*{cause}"):
        load(CLEAN.replace(old, new))


@pytest.mark.parametrize(("mics", "allowed"), [(1, False), (2, True), (64, True), (65, False)])
def test_the_number_of_microphones_is_limited(load, mics, allowed):
    text = f"array: {{x: {[mic / 100 for mic in range(mics)]}, y: {[0] * mics}, z: {[0] * mics}}}"
    if allowed:
        assert load(text).mics == mics
    else:
        with pytest.raises(InputError, match="2 to 64 microphones"):
            load(text)


@pytest.mark.parametrize(
    "text",
    [
        "#" * 2**20,
        "a: " + "[" * 5000,
        "a: &a {b: *a}",
        "a0: &a0 {}\n" + "".join(f"a{n + 1}: &a{n + 1} {{{f'k: *a{n}, ' * 9}}}\n" for n in range(10)),
        "a0: &a0 {}\n" + "".join(f"a{n + 1}: &a{n + 1} {{{f'<<: *a{n}, ' * 9}}}\n" for n in range(10)),
        "&a {<<: *a}",
    ],
    ids=["long", "deep", "circular", "aliases", "merges", "circular merge"],
)
def test_a_file_past_the_limits_is_refused_under_a_cap(tmp_path, text):
    (tmp_path / "array.yaml").write_text(text)
    result = run_capped("locate", "none.wav", "--array", tmp_path / "array.yaml")
    assert result.returncode == 2 and result.stderr.count("\n") == 1 and "array.yaml" in result.stderr


@pytest.mark.parametrize("name", preset_names())
def test_each_preset_is_the_size_of_a_device(name):
    array = load_array(name)
    assert 0.05 < np.ptp(array.positions, axis=0).max() < 0.2 and array.mics >= 4


def test_an_unknown_preset_suggests_the_nearest():
    with pytest.raises(InputError, match="did you mean respeaker_usb_v2"):
        load_array("respeaker_usb")


def test_a_saved_array_loads_back_and_has_only_floats_for_ros(tmp_path):
    path, positions = tmp_path / "a.yaml", np.array([[0, 1e-5, 0], [0.1, 0, 0]])
    save_array(path, positions, channels=np.array([3, 1]), comment="two\nlines: yes")
    assert load_array(path).positions.tolist() == positions.tolist() and load_array(path).channels == (3, 1)
    assert yaml.safe_load(path.read_text())["/**"]["ros__parameters"]["array"]["y"] == [1e-5, 0.0]
    with pytest.raises(InputError, match="exists"):
        save_array(path, positions)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.integers(0, len(CLEAN)), st.integers(0, 6), st.text("[]{}:,-&*!?|'\"#<\\\t\n .e019xyz\0é", max_size=5))
def test_any_slip_gives_an_array_or_one_line(tmp_path_factory, place, removed, typed):
    path = tmp_path_factory.getbasetemp() / "slip.yaml"
    path.write_text(CLEAN[:place] + typed + CLEAN[place + removed :], "utf-8")
    try:
        array = load_array(path)
    except InputError as error:
        assert str(error).startswith(str(path))
    else:
        assert array.positions.shape == (3, 3) and abs(array.positions).max() <= 2


def test_positions_in_python_are_checked_as_a_files_are(load):
    positions = [[0.01, 0, 0], [0, 0.02, 0], [-0.01, 0, 0]]
    made, loaded = make_array(positions, channels=[8, 9, 10]), load(CLEAN)
    assert (made.positions.tolist(), made.channels) == (loaded.positions.tolist(), loaded.channels)
    for wrong, cause in [
        (np.multiply(positions, 1000), "millimetres"),
        (np.eye(3, 4), "a row of x, y and z"),
        ([[0, 0, 0], [1, 0]], "a row of x, y and z"),
    ]:
        with pytest.raises(InputError, match=cause):
            make_array(wrong)
