"""Errors, ids and uncertainty of the default method in simulated rooms, beside its peers. Prints Markdown tables."""

import argparse
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import peers
from tqdm import tqdm

from soundloc_ros.api import MicArray, load_array
from soundloc_ros.doa import even_directions, unit_vectors
from soundloc_ros.lab.scoring import Score
from soundloc_ros.lab.situations import SITUATIONS
from soundloc_ros.lab.speech import load_voices
from soundloc_ros.lab.variety import varied_examples

USUAL_ARRAYS = ("respeaker_usb_v2", "matrix_voice", "hrp2_head")
TRACKING = ("two talkers", "long pauses", "walking", "crossing")
SHAPES = ("pairs", "lines", "rings and grids", "heads and clouds")


def other_arrays() -> dict[str, MicArray]:
    def line(mics, pitch):
        return MicArray.free_field(np.outer(np.arange(mics) - (mics - 1) / 2, [0, pitch, 0]))

    return {
        "pair, 10 cm": line(2, 0.1),
        "line of 4": load_array("playstation_eye"),
        "line of 8": line(8, 0.03),
        "ring of 3": MicArray.free_field(0.04 * unit_vectors(np.radians([0, 120, 240]))),
        "grid of 16": load_array("minidsp_uma16"),
        "sphere of 32": MicArray.rigid_sphere(0.042 * even_directions(32)),
    }


def measure(cases, contenders, voices, seconds, arguments):
    """Scores by row and contender. `cases` holds each row's name, situation and array."""
    scores = defaultdict(Score)
    for index, (row, situation, array) in enumerate(tqdm(cases * arguments.scenes, leave=False, disable=None)):
        example = SITUATIONS[situation].example(array, voices, seconds, np.random.default_rng([arguments.seed, index]))
        truth = example.truth()
        for name, contender in contenders.items():
            reports = contender(example)
            for group in (row, "all", ("dimensions", array.fold.dimensions)):
                scores[group, name].add(truth, reports)
    return scores


def table(title, columns, rows):
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def best(scores, row, peer, figure):
    """A peer with several tunings gets its best on each row."""
    return min(getattr(score, figure) for (group, name), score in scores.items() if group == row and peer in name)


def errors_table(title, rows, scores, peer_names):
    def cells(row):
        score = scores[row, "ours"]
        found = f"{score.mean_errors_deg[0]:.1f}" if score.errors else ""
        shares = [score.error, score.false / (score.due or score.blocks)]
        return [
            *(f"{share:.3f}" for share in shares),
            found,
            *(f"{best(scores, row, p, 'error'):.3f}" for p in peer_names),
        ]

    table(title, ["Error", "of which false", "Azimuth error, deg", *peer_names], {row: cells(row) for row in rows})


def interval_table(scores):
    def held(score, axis):
        return f"{np.mean(abs(np.array(score.errors)[:, axis]) <= 1.645 * np.array(score.deviations)[:, axis]):.0%}"

    flat, head = scores[("dimensions", 2), "ours"], scores[("dimensions", 3), "ours"]
    rows = {
        "Azimuth, flat arrays": [f"{flat.mean_errors_deg[0]:.1f}", held(flat, 0)],
        "Azimuth, head": [f"{head.mean_errors_deg[0]:.1f}", held(head, 0)],
        "Elevation, head": [f"{head.mean_errors_deg[1]:.1f}", held(head, 1)],
    }
    table("Angle", ["Mean error, deg", "90% interval holds the truth"], rows)


def confidence_table(scores):
    """`scores` is by the name of a set of scenes."""
    rows = defaultdict(list)
    for score in scores.values():
        confidence, right = np.array(score.verdicts).T
        for low, high in ((0.5, 0.7), (0.7, 0.9), (0.9, 0.99), (0.99, 1.0)):
            within = (low < confidence) & (confidence <= high)
            rows[f"{low} to {high}"] += [
                f"{within.mean():.1%}",
                f"{confidence[within].mean():.3f}",
                f"{right[within].mean():.3f}",
            ]
    table("Confidence", [column for name in scores for column in (f"{name}: reports", "Stated", "Right")], rows)


def random_scores(voices, arguments):
    """New scenes of the kind that the model is trained on, harsh ones included, by the kind of array."""
    scores, count = defaultdict(Score), 100 * arguments.scenes
    for example in tqdm(varied_examples(voices, count, arguments.seed), total=count, leave=False, disable=None):
        array, truth, reports = example.array, example.truth(), peers.ours(example)
        for group in (SHAPES[array.fold.dimensions if array.mics > 2 else 0], "all"):
            scores[group, "ours"].add(truth, reports)
    return scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a folder of dry speech that the model was not trained on")
    parser.add_argument("--odas", type=Path, help="a built checkout of ODAS")
    parser.add_argument("--music", action="store_true", help="run pyroomacoustics too, which is slow")
    parser.add_argument("--scenes", type=int, default=3, help="for each situation and array")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    voices, usual = load_voices(arguments.speech), [load_array(name) for name in USUAL_ARRAYS]

    trackers = {"ours": peers.ours}
    for index, (tuning, gate) in enumerate(peers.ODAS_TUNINGS if arguments.odas else []):
        trackers[f"ODAS {index}"] = partial(peers.odas_tracks, checkout=arguments.odas, tuning=tuning, gate=gate)
    contenders = trackers | ({"NormMUSIC": peers.norm_music} if arguments.music else {})
    peer_names = ["ODAS"] * bool(arguments.odas) + ["NormMUSIC"] * arguments.music

    scores = measure([(name, name, array) for name in SITUATIONS for array in usual], contenders, voices, 12, arguments)
    errors_table("Situation", [*SITUATIONS, "all"], scores, peer_names)
    interval_table(scores)

    random = random_scores(voices, arguments)
    errors_table("Random arrays and rooms", [*SHAPES, "all"], random, [])
    confidence_table({"Situations": scores["all", "ours"], "Random": random["all", "ours"]})

    cases = [(name, "two talkers", array) for name, array in other_arrays().items()]
    cases.append(("ring of 4, four talkers", "four talkers", usual[0]))
    errors_table("Array", [case[0] for case in cases], measure(cases, {"ours": peers.ours}, voices, 12, arguments), [])

    scores = measure([(name, name, array) for name in TRACKING for array in usual], trackers, voices, 40, arguments)
    names = ["ours"] + ["ODAS"] * bool(arguments.odas)
    rows = {row: [f"{best(scores, row, name, 'switches_per_minute'):.2f}" for name in names] for row in TRACKING}
    table("Id switches a minute", names, rows)


if __name__ == "__main__":
    main()
