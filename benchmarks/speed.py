"""CPU seconds for each second of audio, by stage, method and array, and the time to start. Prints Markdown tables."""

import argparse
import io
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import odas
import soundfile
from accuracy import table
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from soundloc_ros.api import Pipeline, Settings, load_array
from soundloc_ros.arrays.files import save_array
from soundloc_ros.cli.main import main as soundloc
from soundloc_ros.doa import unit_vectors
from soundloc_ros.framing import RATE
from soundloc_ros.lab.situations import SITUATIONS
from soundloc_ros.lab.speech import load_voices
from soundloc_ros.localize.methods import METHODS

MICS = (4, 8, 16, 32)
RADIUS = 0.05  # m; the arrays are rings, which every method takes
SECONDS, WARM_UP, SHORTEST = 20, 2, 1  # of audio: in all, before the clock starts, and the least that is timed
PATIENCE = 0.5  # CPU seconds, after which a slow method is given no more audio
DEFAULT = Settings().method
DEMO = Path(__file__).parents[1] / "resource" / "demo" / "scene.flac"


class Scene:
    """Two talkers around a ring, as samples and as files."""

    def __init__(self, mics, voices, folder):
        self.array_file, self.wav = folder / f"{mics}.yaml", folder / f"{mics}.wav"
        save_array(self.array_file, RADIUS * unit_vectors(2 * np.pi * np.arange(mics) / mics))
        self.array = load_array(self.array_file)
        self.audio = SITUATIONS["two talkers"].example(self.array, voices, SECONDS, np.random.default_rng(0)).audio


def stage_costs(scene, method, chunk_seconds=1.0, patience=PATIENCE):
    """The cost of the STFT, the localizer and the counter, and how many seconds of audio were timed."""
    pipeline = Pipeline(scene.array, RATE, Settings(method=method))
    pipeline.process(scene.audio[: WARM_UP * RATE])
    spent, seconds, size = np.zeros(3), 0.0, round(chunk_seconds * RATE)
    for start in range(WARM_UP * RATE, len(scene.audio), size):
        times = [time.process_time()]
        spectra = pipeline.stft.process(scene.audio[start : start + size])
        times.append(time.process_time())
        candidates = pipeline.localizer.process(spectra)
        times.append(time.process_time())
        for block in candidates:
            pipeline.counter.process(block)
        spent += np.diff([*times, time.process_time()])
        seconds += chunk_seconds
        if spent.sum() > patience and seconds >= SHORTEST:
            break
    return spent / seconds, seconds


class TimedLines(io.TextIOBase):
    """Takes jsonl, and notes the audio's time and the CPU's at each write."""

    def __init__(self):
        self.marks = []

    def write(self, text):
        if text:
            self.marks.append((json.loads(text.splitlines()[-1])["time"], time.process_time()))
        return len(text)


def command_cost(scene, method, seconds):
    """Of `soundloc locate`, from its first lines to its last, so without its start."""
    soundfile.write(scene.wav, scene.audio[: round((WARM_UP + seconds) * RATE)], RATE, "PCM_16")
    with redirect_stdout(TimedLines()) as lines:
        soundloc(["locate", str(scene.wav), "--array", str(scene.array_file), "--method", method, "--format", "jsonl"])
    heard, spent = np.subtract(lines.marks[-1], lines.marks[0])
    return spent / heard


def odas_cost(scene, checkout):
    """The slope between two lengths, which leaves out its start too."""
    ends = (WARM_UP, min(SECONDS, WARM_UP + 160 // scene.array.mics))  # it is slow with many microphones
    short, long = (odas.run(checkout, scene.audio[: end * RATE], scene.array).cpu_seconds for end in ends)
    return (long - short) / (ends[1] - ends[0])


def start_up(words, runs, environment=None):
    """The least wall and CPU seconds of a new process."""

    def clocks():
        return np.array([time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])])

    spent = []
    for _ in range(runs):
        before = clocks()
        subprocess.run(
            [sys.executable, "-m", "soundloc_ros.cli", *words], env=environment, capture_output=True, check=True
        )
        spent.append(clocks() - before)
    return np.min(spent, axis=0)


def figures(title, columns, rows):
    table(title, columns, {name: [f"{value:#.2g}".rstrip(".") for value in row] for name, row in rows.items()})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a folder of dry speech")
    parser.add_argument("--odas", type=Path, help="a built checkout of ODAS")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS), metavar="METHOD")
    arguments = parser.parse_args()
    voices, columns = load_voices(arguments.speech), [f"{mics} microphones" for mics in MICS]

    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        scenes = [Scene(mics, voices, Path(folder)) for mics in MICS]

        stages = np.transpose([stage_costs(scene, DEFAULT, patience=np.inf)[0] for scene in scenes])
        rows = dict(zip(("`Stft`", "`Localizer`", "`Counter`"), stages, strict=True)) | {"All": stages.sum(axis=0)}
        rows["All, fed 0.1 s at a time"] = [stage_costs(scene, DEFAULT, 0.1, np.inf)[0].sum() for scene in scenes]
        if arguments.odas:
            rows["ODAS"] = [odas_cost(scene, arguments.odas) for scene in scenes]
            rows["All / ODAS"] = rows["All"] / rows["ODAS"]
        figures(f"Stage of `{DEFAULT}`", columns, rows)

        python, command = {}, {}
        for method in tqdm(arguments.methods, leave=False, disable=None):
            for scene in scenes:
                costs, seconds = stage_costs(scene, method)
                python.setdefault(f"`{method}`", []).append(costs.sum())
                command.setdefault(f"`{method}`", []).append(command_cost(scene, method, seconds))
        figures("Through Python", columns, python)
        figures("Through `soundloc locate`", columns, command)

        empty_cache = os.environ | {"NUMBA_CACHE_DIR": folder}
        rows = {
            "`soundloc locate --help`": start_up(["locate", "--help"], 5),
            "`soundloc locate` on the demo's scene, compiling": start_up(["locate", DEMO], 1, empty_cache),
            "The same, compiled": start_up(["locate", DEMO], 5, empty_cache),
        }
        table("Start", ["Wall, s", "CPU, s"], {name: [f"{value:.2f}" for value in row] for name, row in rows.items()})


if __name__ == "__main__":
    main()
