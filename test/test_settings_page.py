from soundloc_ros.settings.__main__ import page
from soundloc_ros.settings.nodes import NodeSettings
from soundloc_ros.settings.schema import leaves


def test_each_setting_has_one_row_in_the_right_table():
    everywhere, nodes_only = page().split("## Nodes only")
    assert all((everywhere + nodes_only).count(f"\n| `{name}` |") == 1 for name, _, _ in leaves(NodeSettings()))
    assert "| `localizer.low_hz` | `0.0` | 0 to 7000 | yes |" in everywhere
    assert "| `capture.loop` | `false` |  |  |" in nodes_only
