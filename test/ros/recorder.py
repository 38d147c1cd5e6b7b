"""Prints sources and the STFT node's diagnostics as JSON lines, for a test that is not on the nodes' network."""

import json
import signal

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.signals import SignalHandlerOptions

from soundloc_ros.msg import DoaArray
from soundloc_ros.nodes.messages import nanoseconds


def on_sources(message):
    line = {"stamp": nanoseconds(message.header.stamp), "azimuths": [doa.azimuth for doa in message.doas]}
    print(json.dumps(line), flush=True)


def on_diagnostics(message):
    for status in message.status:
        if status.name.endswith("/stft"):
            print(json.dumps({each.key: each.value for each in status.values}), flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("recorder")
    node.create_subscription(DoaArray, "doa/sources", on_sources, 1000)
    node.create_subscription(DiagnosticArray, "/diagnostics", on_diagnostics, 1000)
    rclpy.spin(node)
