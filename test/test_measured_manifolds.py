import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from two_voices import assert_found, run_capped, scene

from soundloc_ros.api import load_array, locate
from soundloc_ros.arrays.files import save_array
from soundloc_ros.arrays.grid import Grid
from soundloc_ros.arrays.hark import read_hark
from soundloc_ros.arrays.measured import MeasuredManifold, Responses
from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.arrays.sofa import read_sofa, write_sofa
from soundloc_ros.doa import angles, even_directions, unit_vectors
from soundloc_ros.errors import InputError

h5py = pytest.importorskip("h5py")

HEAD = load_array("hrp2_head")
BAND = np.arange(8, 232) * 31.25
TAMAGO = Path(__file__).parents[2] / "shared/data/hark_tamago8/tamago_rectf.zip"


def ring(step, elevation=0, first=0, last=360):
    return unit_vectors(np.radians(np.arange(first, last, step)), np.radians(elevation))


def measure(directions, rate=16000):
    """The head's responses, each from a loudspeaker of its own distance, gain and polarity."""
    rng, frequencies = np.random.default_rng(0), np.fft.rfftfreq(rate // 50, 1 / rate)
    delays, gains = rng.uniform(0.004, 0.01, len(directions)), rng.choice([-1, 0.3, 0.5], len(directions))
    speaker = (
        gains * np.exp(-2j * np.pi * np.outer(frequencies, delays)) * ((7950 - frequencies) / 500).clip(0, 1)[:, None]
    )
    spectra = HEAD.manifold.response(directions, frequencies.clip(max=8000)) * speaker[..., None]
    return Responses(directions, np.fft.irfft(spectra, axis=0).transpose(1, 2, 0), rate)


def mismatch_db(found, truth):
    """The share of the true responses' power that the found ones cannot explain."""
    explained = (
        abs((found * truth.conj()).sum(axis=2)) ** 2 / (abs(found) ** 2).sum(axis=2) / (abs(truth) ** 2).sum(axis=2)
    )
    return 10 * np.log10((1 - explained).mean())


def head_mismatch_db(manifold, directions):
    return mismatch_db(manifold.response(directions, BAND), HEAD.manifold.response(directions, BAND))


def write_hark(path, responses, folder="localization"):
    places = "".join(
        f'<position x="{x}" y="{y}" z="{z}" id="{n}"/>' for n, (x, y, z) in enumerate(responses.directions)
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        config = f"<config><samplingRate>{responses.rate}</samplingRate></config>"
        archive.writestr("transferFunction/source.xml", f"<hark_xml>{config}<positions>{places}</positions></hark_xml>")
        for number, response in enumerate(responses.impulse_responses):
            spectrum = np.fft.rfft(np.roll(response, -110, axis=1)).astype("<c8")  # some wrap round
            head = b"HARK1.3".ljust(32) + b"complex".ljust(32) + struct.pack("<3i", 2, *spectrum.shape)
            body = spectrum if folder == "localization" else spectrum.conj()
            archive.writestr(f"transferFunction/{folder}/tf{number:05d}.mat", head + body.tobytes())


def write_folder(path, responses):
    """With an echo from elsewhere, louder than the direct sound and 6 ms later."""
    path.mkdir()
    echo = 1.5 * np.roll(responses.impulse_responses, 7, axis=0)
    for direction, direct, other in zip(responses.directions, responses.impulse_responses, echo, strict=True):
        peaks = [abs(part).max(axis=0).argmax() for part in (direct, other)]
        late = round(0.006 * responses.rate) + peaks[0] - peaks[1]
        room = (
            np.pad(direct, ((0, 0), (0, 900)))
            + np.pad(other, ((0, 0), (late, 900 - late))) * abs(direct).max() / abs(other).max()
        )
        name = "head_az{:.0f}_el{:.0f}.wav".format(*np.degrees(angles(direction)))
        soundfile.write(path / name, room.T, responses.rate, "FLOAT")


def write_generic_sofa(path, responses):
    write_sofa(path, responses, HEAD.positions)


def measured_array(path, **options):
    save_array(path.with_name("array.yaml"), HEAD.positions, "measured", file=path.name, overwrite=True, **options)
    return load_array(path.with_name("array.yaml"))


@pytest.mark.parametrize(
    ("measured", "asked", "most_db"),
    [
        (ring(10), ring(7), -35),
        (ring(30), ring(7), -21),
        (ring(10), ring(7, 20), -13),
        (even_directions(100), even_directions(77), -25),
        (even_directions(1500), even_directions(77), -35),
        (ring(10), even_directions(77), -9),
    ],
)
def test_interpolation_follows_a_rigid_sphere(measured, asked, most_db):
    manifold = MeasuredManifold.of(measure(measured), HEAD.positions)
    assert head_mismatch_db(manifold, asked) < most_db
    assert 0.7 < np.sqrt((abs(manifold.response(asked, BAND)) ** 2).mean()) < 1.1


@pytest.mark.skipif(not TAMAGO.exists(), reason="needs the TAMAGO responses")
@pytest.mark.parametrize(("step", "most_db"), [(2, -24), (6, -22)])
def test_interpolation_predicts_real_responses_that_were_left_out(step, most_db):
    real, kept = read_hark(TAMAGO), np.arange(72) % step == 0
    manifold = MeasuredManifold.of(
        Responses(real.directions[kept], real.impulse_responses[kept], 16000), 0.0365 * ring(45)
    )
    found = manifold.response(unit_vectors(*angles(real.directions[~kept])), BAND)
    assert mismatch_db(found, np.fft.rfft(real.impulse_responses[~kept])[..., 8:232].transpose(2, 0, 1)) < most_db


@pytest.mark.parametrize(
    ("name", "write", "rate"),
    [
        ("head.zip", write_hark, 16000),
        ("head.zip", lambda path, responses: write_hark(path, responses, "separation"), 16000),
        ("head.sofa", write_generic_sofa, 44100),
        ("head", write_folder, 48000),
    ],
)
def test_each_kind_of_file_gives_the_head_and_finds_its_sources(tmp_path, name, write, rate):
    write(tmp_path / name, measure(ring(15), rate))
    array = measured_array(tmp_path / name)
    assert head_mismatch_db(array.manifold, ring(7)) < -25
    assert_found(np.degrees(np.concatenate([block.doas["azimuth"] for block in locate(scene(), array, rate=16000)])))


def test_the_grid_keeps_to_what_was_measured():
    manifold = MeasuredManifold.of(measure(ring(15, 10, -90, 91)), HEAD.positions)
    azimuths, elevations = np.degrees(angles(Grid.of(MicArray(HEAD.positions, manifold)).directions))
    assert -96 < azimuths.min() < -89 and 89 < azimuths.max() < 96
    assert -13 < elevations.min() < 0 and 20 < elevations.max() < 33


def test_a_subset_is_those_microphones():
    manifold, mics = MeasuredManifold.of(measure(ring(30)), HEAD.positions), np.array([5, 0, 2])
    whole = manifold.response(ring(50), BAND)
    np.testing.assert_allclose(manifold.subset(mics).response(ring(50), BAND), whole[..., mics], atol=1e-5)


def test_sofa_follows_a_turning_listener_and_separate_delays(tmp_path):
    path, responses = tmp_path / "head.sofa", measure(ring(15))
    shifted = np.array(
        [np.roll(row, -mic, axis=-1) for mic, row in enumerate(responses.impulse_responses.swapaxes(0, 1))]
    )
    write_generic_sofa(path, Responses(responses.directions, shifted.swapaxes(0, 1), 16000))
    with h5py.File(path, "r+") as file:
        file["Data.Delay"][0] = np.arange(8)
        file["ListenerPosition"][0] = [1, 1, 0]
        file["SourcePosition"][:], file["SourcePosition"].attrs["Type"] = [3, 1, 0], "cartesian"
        file["ListenerView"] = [[-azimuth, 0, 1] for azimuth in range(0, 360, 15)]
        file["ListenerView"].attrs["Type"] = "spherical"
    assert head_mismatch_db(measured_array(path).manifold, ring(7)) < -25


@pytest.mark.parametrize(
    ("name", "channels", "rate", "cause"),
    [
        ("front.wav", 8, 48000, "front.wav does not name its direction"),
        ("az5.wav", 8, 16000, "az5.wav has 8 channels at 16000 Hz, but .* 48000 Hz"),
        ("az5.wav", 8, 48000, "az5.wav is silent"),
    ],
)
def test_a_stray_file_in_a_folder_is_named(tmp_path, name, channels, rate, cause):
    write_folder(tmp_path / "head", measure(ring(90), 48000))
    soundfile.write(tmp_path / "head" / name, np.full((99, channels), 0.0 if "silent" in cause else 0.1), rate)
    with pytest.raises(InputError, match=cause):
        measured_array(tmp_path / "head")


def test_responses_must_fit_the_array():
    with pytest.raises(InputError, match="of 8 microphones, but x, y and z list 4"):
        MeasuredManifold.of(measure(ring(30)), HEAD.positions[:4])
    with pytest.raises(InputError, match="at least 3 directions"):
        MeasuredManifold.of(measure(ring(180)), HEAD.positions)


def swollen_hark(path):
    write_hark(path, measure(ring(90)))
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive, archive.open("x", "w") as member:
        for _ in range(257):
            member.write(bytes(2**20))


def swollen_sofa(path):
    write_generic_sofa(path, measure(ring(90)))
    with h5py.File(path, "r+") as file:
        del file["Data.IR"]
        file.create_dataset("Data.IR", (4, 8, 2**30), "f8", chunks=True)


@pytest.mark.parametrize(("name", "write"), [("head.zip", swollen_hark), ("head.sofa", swollen_sofa)])
def test_a_file_that_unpacks_past_the_limit_is_refused_under_a_cap(tmp_path, name, write):
    write(tmp_path / name)
    save_array(tmp_path / "array.yaml", HEAD.positions, "measured", file=name)
    result = run_capped("locate", "none.wav", "--array", tmp_path / "array.yaml")
    assert result.returncode == 2 and result.stderr.endswith("limit of 256 MiB\n") and result.stderr.count("\n") == 1


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.integers(0, 3), st.integers(0, 200), st.integers(0, 4), st.binary(max_size=4), st.integers(0, 400))
def test_a_damaged_hark_file_gives_responses_or_one_line(tmp_path_factory, member, place, removed, added, cut):
    path = tmp_path_factory.getbasetemp() / "damaged.zip"
    write_hark(path, Responses(ring(120), np.ones((3, 2, 16)), 16000))
    with zipfile.ZipFile(path) as archive:
        members = [(name, archive.read(name)) for name in archive.namelist()]
    with zipfile.ZipFile(path, "w") as archive:
        for number, (name, data) in enumerate(members):
            archive.writestr(name, data[:place] + added + data[place + removed :] if number == member else data)
    path.write_bytes(path.read_bytes()[: -cut if cut > 350 else None])
    try:
        responses = read_hark(path)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert np.isfinite(responses.impulse_responses).all() and len(responses.directions) <= 3


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.sampled_from(["Data.IR", "Data.Delay", "Data.SamplingRate", "SourcePosition", "ListenerPosition"]),
    st.lists(st.integers(0, 4), max_size=4),
    st.sampled_from([None, 0.0, -1.0, 16000.0, np.nan, np.inf, 1e300]),
)
def test_a_misshapen_sofa_file_gives_responses_or_one_line(tmp_path_factory, name, shape, value):
    path = tmp_path_factory.getbasetemp() / "misshapen.sofa"
    write_sofa(path, Responses(ring(120), np.ones((3, 2, 16)), 16000), np.eye(3)[:2], overwrite=True)
    with h5py.File(path, "r+") as file:
        del file[name]
        if value is not None:
            file[name] = np.full(shape, value)
    try:
        responses = read_sofa(path)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert np.isfinite(responses.impulse_responses).all() and responses.directions.shape[1] == 3
