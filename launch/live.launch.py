"""Listen to a sound card, or to audio that another node publishes."""

from soundloc_ros.nodes.launching import describe, graph, is_on


def actions(arguments):
    capture = {"device": arguments["device"], "rate": arguments["rate"]}
    return graph(arguments, capture if is_on(arguments, "capture") else None)


def generate_launch_description():
    return describe(
        actions,
        device=("", "Part of a name in `soundloc devices`. Empty for the only card with enough channels."),
        rate=("", "The sound card's sample rate in Hz. Empty lets the node choose."),
        capture=("true", "False if another node, such as audio_common's, publishes the audio."),
    )
