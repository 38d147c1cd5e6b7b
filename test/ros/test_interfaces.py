"""Our messages mirror the core's records, and those of other packages are upstream's on the wire."""

import json
from pathlib import Path

import pytest
from ament_index_python import get_package_share_directory

from soundloc_ros.doa import DOA
from soundloc_ros.msg import Doa

UPSTREAM_HASHES = {
    "audio_common_msgs/msg/AudioData": "a9742fba1567e649bbdba6ae034a72c7ef129b97c7a4da50fd2f3e1bfd8ffa86",
    "audio_common_msgs/msg/AudioDataStamped": "6fc679d5a868ed68e4d301f1ef42abecc86140afb57d255656ff2d9e476ea9e3",
    "audio_common_msgs/msg/AudioInfo": "b3494d204e513d2cceefae1888e5be3da7c8c8ca31eb277f7b5b62f364bcb1fb",
    "tf2_msgs/msg/TFMessage": "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087",
}


@pytest.mark.parametrize("name", UPSTREAM_HASHES)
def test_type_hash_is_upstreams(name):
    package, _, message = name.partition("/")
    description = Path(get_package_share_directory(package), f"{message}.json")
    if not description.exists():
        pytest.skip("this distribution has no type hashes")
    hashes = {entry["type_name"]: entry["hash_string"] for entry in json.loads(description.read_text())["type_hashes"]}
    assert hashes[name] == f"RIHS01_{UPSTREAM_HASHES[name]}"


def test_doa_has_the_fields_of_the_cores_record():
    types = {name: DOA[name].name.replace("float32", "float") for name in DOA.names}
    assert list(Doa.get_fields_and_field_types().items()) == list(types.items())
