"""Two talkers at once on eight microphones: how well each is separated, and how well a recognizer then does.

python benchmarks/separation.py --speech FOLDER [--odas CHECKOUT] [--whisper openai/whisper-base]

The first talker reads the transcribed LibriVox passage of Debian's pocketsphinx-testdata. The second comes from FOLDER.
--whisper needs torch, transformers and jiwer.
"""

import argparse
import itertools
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import odas
import soundfile
from scipy.signal import butter, sosfilt, stft
from tqdm import tqdm

from soundloc_ros.arrays.files import load_array
from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.audio.recordings import open_recording
from soundloc_ros.doa import angles, wrap
from soundloc_ros.framing import RATE
from soundloc_ros.lab.rooms import Room
from soundloc_ros.lab.scenes import Source, render
from soundloc_ros.lab.speech import load_voices, turns
from soundloc_ros.playback import Playback
from soundloc_ros.separate.separator import separate

ARRAYS, RT60S, SPACINGS_DEG = ("hrp2_head", "matrix_creator"), (0.3, 0.4, 0.5), ((30, 60), (60, 180))
NEAR = np.radians(15)  # a track this near to a talker is that talker's
RUMBLE = butter(4, 80, "highpass", fs=RATE, output="sos")  # the recordings' own, which no mouth makes
LAGS = range(-2, 26)  # of 16 ms: how long a filter may turn a talker's dry speech into their part of an output


def passage(folder: Path) -> tuple[np.ndarray, str]:
    lines = re.findall(r"<s> (.*) </s> \((.*)\)", (folder / "transcription").read_text())
    speech = np.concatenate([np.zeros(RATE // 2), *(soundfile.read(folder / f"{name}.wav")[0] for _, name in lines)])
    return speech / speech.std(), " ".join(words for words, _ in lines)


def scene(
    array: MicArray, rt60: float, spacing_deg: float, dry: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mixture, the first talker alone with the same noise, and the (2, 3) directions."""
    room = Room(array, (6.0, 5.0, 2.8), (*rng.uniform([2.2, 2.2], [3.8, 2.8]), 1.2), rt60, treble_decay=1.3)
    azimuths = rng.uniform(0, 360) + np.array([0, spacing_deg])
    talkers = [
        Source(signal, azimuth, rng.uniform(0, 20), rng.uniform(1.2, 1.8), turned_away_deg=rng.uniform(-30, 30))
        for signal, azimuth in zip(dry, azimuths, strict=True)
    ]
    first, second = (image / image.std() for image in (render(room, talker, rng) for talker in talkers))
    noise = 10 ** (-25 / 20) * room.diffuse_noise(len(first), rng) + 0.01 * rng.standard_normal(first.shape)
    gains = 0.02 * 10 ** (rng.uniform(-1, 1, array.mics) / 20)
    return (first + second + noise) * gains, (first + noise) * gains, np.array([t.direction() for t in talkers])


class Ratios:
    """Splits outputs into a filtered copy of each talker's dry speech and a rest, by least squares in each bin."""

    def __init__(self, dry: np.ndarray) -> None:
        self._samples = dry.shape[1]
        self._lagged = np.stack([np.roll(one, lag, axis=1) for one in self._spectra(dry) for lag in LAGS], axis=-1)
        adjoint = self._lagged.conj().swapaxes(1, 2)
        self._solver = np.linalg.solve(adjoint @ self._lagged + 1e-9 * np.eye(2 * len(LAGS), dtype="f4"), adjoint)

    def of(self, outputs: np.ndarray) -> np.ndarray:
        """(outputs, samples) to (talkers, outputs, 2), dB: over the other talker (SIR), and over all else (SDR)."""
        heard = self._spectra(outputs).transpose(1, 2, 0)
        halves = zip(np.split(self._lagged, 2, axis=2), np.split(self._solver @ heard, 2, axis=1), strict=True)
        parts = np.array([lagged @ taps for lagged, taps in halves])
        power, rest = ((abs(part) ** 2).sum(axis=(1, 2)) + 1e-20 for part in (parts, heard - parts))
        return 10 * np.log10(np.stack([power / power[::-1], power / rest], axis=-1))

    def _spectra(self, signals: np.ndarray) -> np.ndarray:
        """Every other bin, which the window's width makes enough."""
        return stft(signals[:, : self._samples].astype(np.float32), nperseg=1024, noverlap=768)[2][:, ::2]


def ours(audio: np.ndarray, array: MicArray, directions: np.ndarray) -> np.ndarray:
    """(2, samples): the whole chain, told nothing. The true directions only sort its outputs."""
    outputs, owners = np.zeros((2, len(audio))), {}
    with open_recording(audio, rate=RATE) as recording:
        for sources, voices in separate(Playback(recording, array)):
            for doa in sources.doas:
                owners.setdefault(doa["id"], abs(wrap(doa["azimuth"] - angles(directions)[0])) < NEAR)
            for voice in voices:
                outputs[owners[voice.id], voice.first_sample : voice.first_sample + len(voice.samples)] += voice.samples
    return outputs


def theirs(
    checkout: Path, audio: np.ndarray, array: MicArray, directions: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """ODAS is told the true directions, so that it loses nothing to its tracker."""
    for mode in ("dds", "dgss"):
        result = odas.run(checkout, audio, array, odas.Tuning(separation=mode), separate=True, targets=directions)
        yield f"ODAS {mode}, separated", result.separated[:, :2].T
        yield f"ODAS {mode}, post-filtered", result.postfiltered[:, :2].T


def recognizer(model: str) -> Callable[[np.ndarray, str], float]:
    """The word error rate of a signal against its text."""
    import jiwer
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    processor, network = WhisperProcessor.from_pretrained(model), WhisperForConditionalGeneration.from_pretrained(model)

    def error_rate(signal: np.ndarray, text: str) -> float:
        features = processor(0.5 * signal / abs(signal).max(), sampling_rate=RATE, return_tensors="pt").input_features
        tokens = network.generate(features, language="en", task="transcribe", max_new_tokens=140)
        heard = processor.batch_decode(tokens, skip_special_tokens=True)[0]
        return min(jiwer.wer(*map(processor.tokenizer.normalize, (text, heard))), 1.0)

    return error_rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--speech", type=Path, required=True, help="a folder of dry speech")
    parser.add_argument("--passage", type=Path, default=Path("/usr/share/pocketsphinx/test/data/librivox"))
    parser.add_argument("--odas", type=Path, metavar="CHECKOUT")
    parser.add_argument("--whisper", metavar="MODEL")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    voices, (read, text) = load_voices(arguments.speech), passage(arguments.passage)
    error_rate = arguments.whisper and recognizer(arguments.whisper)
    rng, ratios, errors, costs = np.random.default_rng(arguments.seed), defaultdict(list), defaultdict(list), []
    for name, rt60, spacings in tqdm(list(itertools.product(ARRAYS, RT60S, SPACINGS_DEG)), disable=None):
        array, other = load_array(name), voices[rng.integers(len(voices))]
        dry = np.array([read, turns(other, len(read), rng, start=2.0, talk=(3, 6), pause=(0.2, 0.6))])
        dry = sosfilt(RUMBLE, dry)
        audio, alone, directions = scene(array, rt60, rng.uniform(*spacings), dry, rng)
        measure = Ratios(dry)
        best = measure.of(audio.T)[..., 0].argmax(axis=1)
        outputs = {"Best microphone": audio.T[best]}
        outputs |= theirs(arguments.odas, audio, array, directions) if arguments.odas else {}
        start = time.process_time()
        outputs["soundloc"] = ours(audio, array, directions)
        costs.append((time.process_time() - start) * RATE / len(audio))
        for system, signals in outputs.items():
            ratios[system] += list(measure.of(signals)[[0, 1], [0, 1]])
            if error_rate and "dds" not in system:
                errors[system].append(error_rate(signals[0], text))
        if error_rate:
            errors["alone"].append(error_rate(alone[:, best[0]], text))

    print("| Output | SIR, dB | Gain in SIR, dB | Least gain | SDR, dB | Word errors |\n|---|---|---|---|---|---|")
    for system, values in ratios.items():
        (sir, sdr), gains = np.mean(values, axis=0), np.subtract(values, ratios["Best microphone"])[:, 0]
        words = f"{np.mean(errors[system]):.0%}" if errors[system] else ""
        print(f"| {system} | {sir:.1f} | {gains.mean():.1f} | {gains.min():.1f} | {sdr:.1f} | {words} |")
    if error_rate:
        print(f"Word errors of the first talker alone, at the best microphone: {np.mean(errors['alone']):.0%}")
    print(f"CPU seconds for a second of audio, localization included: {np.median(costs):.2f}")


if __name__ == "__main__":
    main()
