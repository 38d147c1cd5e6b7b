from importlib.util import find_spec

if not find_spec("rclpy"):
    collect_ignore_glob = ["*"]
