"""Play an audio file through the nodes, and stop at its end."""

from soundloc_ros.nodes.launching import describe, graph


def actions(arguments):
    return graph(arguments, {name: arguments[name] for name in ("file", "loop", "speed")})


def generate_launch_description():
    return describe(
        actions,
        file=(None, "A WAV or FLAC file."),
        loop=("", "True to play it again and again."),
        speed=("", "Times faster than real time."),
    )
