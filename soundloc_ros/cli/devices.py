"""`soundloc devices`."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Any part of a name that no other has will do for --device."


def run(arguments: argparse.Namespace) -> int:
    from soundloc_ros.audio.devices import input_devices

    devices = input_devices()
    if not devices:
        print("No inputs. One that another program holds is not listed, nor any if you are not in the group `audio`.")
        return 1
    width = max(len("name"), *(len(device.name) for device in devices))
    print(f"{'name':{width}}  channels  rates_hz")
    for device in devices:
        print(f"{device.name:{width}}  {device.channels or 'any':>8}  {' '.join(map(str, sorted(device.rates())))}")
    return 0
