"""Render the demo's scene from resource/demo/scene.json. It needs Debian's pocketsphinx-testdata."""

import json
from pathlib import Path

import numpy as np
import soundfile

from soundloc_ros.arrays.files import load_array
from soundloc_ros.framing import RATE
from soundloc_ros.lab.rooms import Room
from soundloc_ros.lab.scenes import Source, render

DEMO = Path(__file__).parents[1] / "resource" / "demo"
SPEECH = Path("/usr/share/pocketsphinx/test/data")
HEADERLESS = {"samplerate": RATE, "channels": 1, "subtype": "PCM_16"}


def main() -> None:
    scene, rng = json.loads((DEMO / "scene.json").read_text()), np.random.default_rng(0)
    room = Room(load_array(scene["array"]), tuple(scene["room_m"]), tuple(scene["array_at_m"]), scene["rt60_s"])
    samples = round(scene["seconds"] * RATE)
    audio = room.diffuse_noise(samples, rng) * 10 ** (scene["noise_db"] / 20)
    for talker in scene["talkers"]:
        path = SPEECH / talker["speech"]
        voice, _ = soundfile.read(path, **(HEADERLESS if path.suffix == ".raw" else {}))
        start, signal = round(talker["start_s"] * RATE), np.zeros(samples)
        signal[start : start + len(voice)] = (voice - voice.mean()) / voice.std()
        audio += render(room, Source(signal, talker["azimuth_deg"], talker["elevation_deg"], talker["distance_m"]), rng)
    soundfile.write(DEMO / "scene.flac", 0.2 * audio / abs(audio).max(), RATE, "PCM_16")


if __name__ == "__main__":
    main()
