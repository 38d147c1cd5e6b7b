"""Play a bag's audio through the nodes, and stop at its end."""

from launch.actions import ExecuteProcess

from soundloc_ros.nodes.launching import describe, end_launch, graph, is_on


def actions(arguments):
    if not is_on(arguments, "rosbag2"):
        return graph(
            arguments, {"file": arguments["bag"], **{name: arguments[name] for name in ("topic", "loop", "speed")}}
        )
    command = ["ros2", "bag", "play", arguments["bag"], "--clock", "--delay", "3", "--rate", arguments["speed"]]
    player = ExecuteProcess(cmd=command + ["--loop"] * is_on(arguments, "loop"), output="screen", on_exit=end_launch)
    return [*graph({**arguments, "use_sim_time": "true"}, capture=None), player]


def generate_launch_description():
    return describe(
        actions,
        bag=(None, "A rosbag2 folder or file, or a ROS 1 bag."),
        topic=("", "The bag's audio topic, if it has several. With rosbag2, set namespace to match it."),
        loop=("false", "Play it again and again."),
        speed=("1", "Times faster than real time."),
        rosbag2=("false", "Play the whole bag with `ros2 bag play`, for its TF and its own stamps."),
    )
