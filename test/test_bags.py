import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from two_voices import assert_found, run_capped, scene

from soundloc_ros.api import locate
from soundloc_ros.audio import bag_types
from soundloc_ros.audio.pcm import encode
from soundloc_ros.cli.main import main
from soundloc_ros.errors import InputError

pytest.importorskip("rosbags")
from rosbags import rosbag1, rosbag2, typesys
from rosbags.highlevel import AnyReader

START_NS, STEP_NS, STEP = 1_700_000_000 * 10**9, 30_000_000, 480


def write_bag(path, topics=("/audio_stamped",), order=range(100), infos=((8, "S16LE", "wave"),), stamps=None):
    """The scene as audio_capture sends it: small messages, and audio_info only later."""
    ros1 = path.suffix == ".bag"
    store = bag_types.typestore(ros1)
    types, serialize = store.types, store.serialize_ros1 if ros1 else store.serialize_cdr
    plugin = rosbag2.StoragePlugin.MCAP if "mcap" in path.name else rosbag2.StoragePlugin.SQLITE3
    with rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=8, storage_plugin=plugin) as writer:
        kinds = {name: bag_types.STAMPED_AUDIO if "stamped" in name else bag_types.AUDIO for name in topics}
        kinds["/audio_info"] = bag_types.AUDIO_INFO
        connections = {name: writer.add_connection(name, kind, typestore=store) for name, kind in kinds.items()}
        for count, number in enumerate(order):
            data = encode(scene()[number * STEP :][:STEP], infos[0][1] if infos else "S16LE")
            audio = types[bag_types.AUDIO](np.frombuffer(data, np.uint8))
            stamp = types[bag_types.TIME](*divmod(START_NS + (stamps or order)[count] * STEP_NS, 10**9))
            stamped = types[bag_types.STAMPED_AUDIO](types[bag_types.HEADER](*[count] * ros1, stamp, "head"), audio)
            messages = {name: stamped if "stamped" in name else audio for name in topics}
            if infos and count % 30 == 29:
                channels, sample_format, coding = infos[count // 30 % len(infos)]
                messages["/audio_info"] = types[bag_types.AUDIO_INFO](channels, 16000, sample_format, 0, coding)
            for name, message in messages.items():
                writer.write(connections[name], START_NS + (count + 1) * STEP_NS, serialize(message, kinds[name]))
    return path


def same(found, expected):
    return [(block.time, block.doas.tolist()) for block in found] == [
        (block.time, block.doas.tolist()) for block in expected
    ]


@pytest.mark.parametrize("name", ["sqlite", "mcap", "ros1.bag"])
@pytest.mark.parametrize("topics", [("/audio", "/audio_stamped"), ("/audio",)])
def test_a_bag_gives_what_its_samples_give(tmp_path, name, topics):
    assert same(locate(write_bag(tmp_path / name, topics)), locate(scene(), rate=16000))


@pytest.mark.parametrize("name", ["sqlite", "mcap"])
def test_a_storage_file_can_be_read_alone(tmp_path, name):
    (write_bag(tmp_path / name) / "metadata.yaml").unlink()
    assert same(locate(next((tmp_path / name).iterdir())), locate(scene(), rate=16000))


@pytest.mark.parametrize(("sample_format", "subtype"), [("S16LE", "PCM_16"), ("S24LE", "PCM_24"), ("F32LE", "FLOAT")])
def test_export_drops_repeats_and_fills_gaps(tmp_path, sample_format, subtype):
    bag = write_bag(tmp_path / "bag", order=[*range(50), 49, *range(60, 100)], infos=[(8, sample_format, "wave")])
    assert main(["export", str(bag), str(tmp_path / "out.wav")]) == 0
    expected = scene().copy()
    expected[50 * STEP : 60 * STEP] = 0
    np.testing.assert_array_equal(soundfile.read(tmp_path / "out.wav")[0], expected)
    assert soundfile.info(tmp_path / "out.wav").subtype == subtype


def test_a_clock_that_was_set_does_not_fill_the_disk(tmp_path):
    bag = write_bag(tmp_path / "bag", stamps=[*range(50), *range(10**9, 10**9 + 50)])
    assert main(["export", str(bag), str(tmp_path / "out.wav")]) == 0
    assert soundfile.info(tmp_path / "out.wav").duration == 63
    assert main(["locate", str(bag), "--plot", str(tmp_path / "out.png")]) == 0


def test_a_loop_carries_on(tmp_path):
    blocks = locate(write_bag(tmp_path / "bag", order=[*range(100)] * 2))
    assert blocks[-1].time == 6
    assert_found(np.degrees(np.concatenate([block.doas["azimuth"] for block in blocks[35:]])))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"topics": ()}, "no audio_common_msgs"),
        ({"topics": ("/a/audio", "/b/audio")}, "several audio topics: choose the topic from /a/audio, /b/audio"),
        ({"infos": ()}, "--audio-info"),
        ({"infos": [(1, "S16LE", "mp3")]}, "`format` to wave"),
        ({"infos": [(8, "S16LE", "wave"), (4, "S16LE", "wave")]}, r"format changes after 1\.8 s"),
    ],
)
def test_an_unusable_bag_says_why(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        locate(write_bag(tmp_path / "bag", **options))


@pytest.mark.parametrize("name", ["sqlite", "mcap", "ros1.bag"])
def test_a_bag_that_was_cut_short_gets_one_line(tmp_path, name):
    bag = write_bag(tmp_path / name)
    storage = bag if bag.is_file() else next(bag.glob(f"{name}*"))
    storage.write_bytes(storage.read_bytes()[:100_000])
    with pytest.raises(InputError, match=f"cannot read .*{name} as a bag"):
        locate(bag)


def test_results_become_a_bag_with_capture_stamps(tmp_path, capsys):
    bag, out = write_bag(tmp_path / "bag", ("/a/audio", "/b/audio_stamped"), infos=()), tmp_path / "out"
    words = ["locate", str(bag), "--topic", "b/audio_stamped", "--audio-info", "16000,8", "--format", "jsonl"]
    assert main([*words, "--bag", str(out)]) == 0
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    with AnyReader([out]) as reader:
        stored = reader.messages(reader.topics["/doa/sources"].connections)
        messages = [reader.deserialize(data, connection.msgtype) for connection, _, data in stored]
    for message, line in zip(messages, lines, strict=True):
        header = message.header
        assert header.stamp.sec * 10**9 + header.stamp.nanosec == START_NS + round(line["time"] * 1e9)
        assert header.frame_id == "head" and [doa.id for doa in message.doas] == [
            each["id"] for each in line["sources"]
        ]
    assert_found(np.degrees([doa.azimuth for message in messages for doa in message.doas]))

    assert main([*words, "--bag", str(out)]) == 2
    assert main([*words, "--bag", str(out), "--overwrite"]) == 0
    other = write_bag(tmp_path / "other")
    assert main([*words, "--bag", str(other), "--overwrite"]) == 2 and len(locate(other)) == 30
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bag", "other", "out"]


@pytest.mark.parametrize("words", [("export", "bag", "out.wav"), ("locate", "bag", "--bag", "out")])
def test_a_full_disk_leaves_nothing(tmp_path, words):
    locate(write_bag(tmp_path / "bag"))  # so that nothing is left to compile
    result = run_capped(*(tmp_path / word if word[:3] in ("bag", "out") else word for word in words), file_bytes=8192)
    assert result.returncode == 2 and result.stderr.count("\n") == 1 and "cannot write" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["bag"]


def test_the_types_are_those_of_the_message_files():
    store = typesys.get_typestore(typesys.Stores.ROS2_JAZZY)
    for name in ("Doa", "DoaArray"):
        text = (Path(__file__).parents[1] / "msg" / f"{name}.msg").read_text()
        store.register(typesys.get_types_from_msg(text, f"soundloc_ros/msg/{name}"))
    assert bag_types.typestore().hash_rihs01(bag_types.DOA_ARRAY) == store.hash_rihs01(bag_types.DOA_ARRAY)
    assert bag_types.typestore().hash_rihs01(bag_types.STAMPED_AUDIO).startswith("RIHS01_6fc679d5a868ed68")
    assert bag_types.typestore().hash_rihs01(bag_types.AUDIO_INFO).startswith("RIHS01_b3494d204e513d2c")
