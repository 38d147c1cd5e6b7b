"""Print the reference page: python -m soundloc_ros.settings > docs/settings.md"""

import json

from soundloc_ros.settings import Settings
from soundloc_ros.settings.nodes import NodeSettings
from soundloc_ros.settings.schema import Setting, leaves

_INTRODUCTION = """\
# Settings

The defaults need no tuning. Each name below is a ROS parameter, and those in the first table are also taken by the
command line's `--set NAME=VALUE` and `--params-file`, and by Python's `override`. A *live* parameter can be changed
while the nodes run. The `array.*` parameters are in [arrays.md](arrays.md).

This page is generated: `python -m soundloc_ros.settings > docs/settings.md`.
"""


def page() -> str:
    shared = {name for name, _, _ in leaves(Settings())}
    text = _INTRODUCTION
    for title, wanted in (("Everywhere", True), ("Nodes only", False)):
        text += f"\n## {title}\n\n| Name | Default | Allowed | Live | Meaning |\n|---|---|---|---|---|\n"
        text += "".join(_row(name, leaf) for name, leaf, _ in leaves(NodeSettings()) if (name in shared) == wanted)
    return text


def _row(name: str, leaf: Setting) -> str:
    allowed = "{:g} to {:g}".format(*leaf.limits) if leaf.limits else ", ".join(f"`{word}`" for word in leaf.choices)
    meaning = leaf.description.replace("|", "\\|")
    return f"| `{name}` | `{json.dumps(leaf.default)}` | {allowed} | {'yes' * leaf.live} | {meaning} |\n"


if __name__ == "__main__":
    print(page(), end="")
