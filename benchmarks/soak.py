"""Eight hours of audio through one pipeline, with an hour of silence in it. Prints a Markdown table.

It fails if memory grows, a number is not finite, silence gives sources, or the last hour is worse than the first.
"""

import argparse
import resource
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from accuracy import table
from threadpoolctl import threadpool_limits

from soundloc_ros.api import DOA, Pipeline, load_array
from soundloc_ros.framing import RATE
from soundloc_ros.lab.examples import BLOCK
from soundloc_ros.lab.scoring import Score
from soundloc_ros.lab.situations import SITUATIONS, Situation
from soundloc_ros.lab.speech import load_voices

SCENE_SECONDS = 30
AFTER_CUT = 1.0  # s that are not scored, because the last scene's talkers may still be reported
TALK = ("two talkers", "one talker", "walking", "long pauses", "four talkers", "crossing", "loud fan", "RT60 of 1 s")
DAY = ("talk",) * 6 + ("digital zeros", "quiet room") + ("talk",) * 8  # half an hour each
MOST_GROWTH_MB, MOST_ERROR_IN_SILENCE = 2.0, 0.01
MOST_ERROR_RATIO = 1.15  # the same scenes score some 7% apart, by what was heard before them


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


def play(pipeline, examples):
    """The score, and whether every number was finite."""
    score, finite = Score(), True
    for example in examples:
        seconds = np.split(example.audio, SCENE_SECONDS)
        reports = [block.doas for second in seconds for block in pipeline.process(second)]
        doas = np.concatenate(reports)
        finite &= all(np.isfinite(doas[name]).all() for name in DOA.names)
        score.add(example.after(AFTER_CUT).truth(), reports[round(AFTER_CUT / BLOCK) :])
    return score, finite


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a folder of dry speech")
    parser.add_argument("--array", default="respeaker_4mic_hat")
    parser.add_argument("--minutes", type=int, default=30, help="of each of the 16 parts (default: %(default)s)")
    arguments = parser.parse_args()
    voices, rng = load_voices(arguments.speech), np.random.default_rng(0)
    array = replace(load_array(arguments.array), channels=None)
    quiet = [Situation(()).example(array, voices, SCENE_SECONDS, rng) for _ in range(2)]
    scenes = {
        "talk": [SITUATIONS[name].example(array, voices, SCENE_SECONDS, rng) for name in TALK],
        "digital zeros": [replace(quiet[0], audio=np.zeros_like(quiet[0].audio))],
        "quiet room": quiet,
    }

    pipeline, errors, memory, all_finite = Pipeline(array, RATE), [], [], True
    seconds = 60 * arguments.minutes
    table("Until hour", ["Sound", "Error", "Azimuth error, deg", "Memory, MB", "CPU s/s, with scoring"], {})
    for part, sound in enumerate(DAY, 1):
        started = time.process_time()
        score, finite = play(pipeline, islice(cycle(scenes[sound]), seconds // SCENE_SECONDS))
        cost = (time.process_time() - started) / seconds
        found = f"{score.mean_errors_deg[0]:.2f}" if score.errors else ""
        errors.append(score.error)
        memory.append(resident_mb())
        all_finite &= finite
        cells = [f"{part * seconds / 3600:.2f}", sound, f"{score.error:.4f}", found, f"{memory[-1]:.1f}", f"{cost:.4f}"]
        print(f"| {' | '.join(cells)} |", flush=True)

    silent = [error for error, sound in zip(errors, DAY, strict=True) if sound != "talk"]
    faults = {
        "a number is not finite": not all_finite,
        "memory grows": max(memory[1:]) > memory[1] + MOST_GROWTH_MB,
        "silence gives sources": max(silent) > MOST_ERROR_IN_SILENCE,
        "the last hour is worse than the first": np.mean(errors[-2:]) > MOST_ERROR_RATIO * np.mean(errors[:2]),
    }
    if any(faults.values()):
        raise SystemExit("\n".join(f"Failed: {fault}." for fault, found in faults.items() if found))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
