"""What each part of the default method contributes. Every variant is trained afresh on the same few scenes."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from accuracy import USUAL_ARRAYS, table
from tqdm import tqdm

from soundloc_ros.api import DoaBlock, Settings, load_array, override
from soundloc_ros.count.counter import Counter
from soundloc_ros.lab.bayes_training import Heard, fit_judge, fit_selector, save_model
from soundloc_ros.lab.examples import BLOCK
from soundloc_ros.lab.scoring import Score
from soundloc_ros.lab.situations import SITUATIONS
from soundloc_ros.lab.speech import load_voices
from soundloc_ros.lab.variety import varied_examples
from soundloc_ros.localize.bayes.features import FEATURES, POWER_RATIOS
from soundloc_ros.localize.bayes.noise import NoisePrior

NOISE_MODELS = {
    "White noise model": NoisePrior(background_share=0, tail_share=0, diffuse_share=0, white_share=0.6),
    "Diffuse noise model": NoisePrior(background_share=0, tail_share=0, diffuse_share=1.2),
    "No reverberant tail": NoisePrior(tail_share=0, diffuse_share=0.4),
    "All parts": NoisePrior(),
}


def scores(training, tests, judged=True):
    """Over all the situations, and over those with a fan."""
    selector, overall, fans = fit_selector(training), Score(), Score()
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.npz")
        save_model(model, selector, fit_judge(training, selector))
        # Any other method's counter has the plain rule in place of the judge.
        settings = override(Settings(), {"bayes.model": str(model)} if judged else {"method": "cics"})
        for situation, heard in tests:
            counter, blocks = Counter(heard.array, settings), enumerate(heard.candidates(selector), 1)
            reports = [counter.process(DoaBlock(block * BLOCK, BLOCK, doas)).doas for block, doas in blocks]
            for score in (overall, fans)[: 1 + situation.fan]:
                score.add(heard.truth, reports)
    return [f"{overall.error:.3f}", f"{fans.error:.3f}", f"{overall.mean_errors_deg[0]:.2f}"]


def power_ratios_alone(heard):
    return replace(heard, features=heard.features * np.isin(np.arange(FEATURES), POWER_RATIOS))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("training_speech", type=Path)
    parser.add_argument("speech", type=Path, help="other talkers, to score with")
    parser.add_argument("--scenes", type=int, default=120, help="to train on")
    arguments = parser.parse_args()
    examples = list(varied_examples(load_voices(arguments.training_speech), arguments.scenes, seed=0))
    voices, rng = load_voices(arguments.speech), np.random.default_rng(1)
    cases = [
        (one, one.example(load_array(name), voices, 12, rng)) for one in SITUATIONS.values() for name in USUAL_ARRAYS
    ]

    rows = {}
    for name, prior in tqdm(NOISE_MODELS.items(), leave=False, disable=None):
        training = [Heard.of(example, prior) for example in examples]
        tests = [(situation, Heard.of(example, prior)) for situation, example in cases]
        rows[name] = scores(training, tests)
    rows["No presence judge"] = scores(training, tests, judged=False)
    plain_tests = [(situation, power_ratios_alone(heard)) for situation, heard in tests]
    rows["Selector on power ratios alone"] = scores(list(map(power_ratios_alone, training)), plain_tests)
    table("Variant", ["Error", "Error with a fan", "Azimuth error, deg"], {"All parts": rows["All parts"]} | rows)


if __name__ == "__main__":
    main()
