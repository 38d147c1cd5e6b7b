"""Settings of Asano, Asoh and Nakadai's method, and of the estimators that they compare it with."""

from dataclasses import dataclass

from soundloc_ros.settings.schema import setting

PROFILES = ("events", "steady")


@dataclass(frozen=True)
class McmcSettings:
    profile: str = setting(
        "events",
        "events: sound that never stops is background. steady: machines and leaks are sources too.",
        choices=PROFILES,
    )
    max_sources: int = setting(3, "The most sources at one frequency. Microphones less one is a limit too.", (1, 6))
    moves: int = setting(1000, "Of the Markov chain, for each frequency of each block.", (100, 20000), live=True)
    nu0: float = setting(
        0.0, "The noise model's weight in frames, raised to the number of microphones; 0 samples it.", (0, 2000)
    )
    merge_hz: float = setting(
        500.0, "Join candidates of one direction in bands this wide; 0 keeps each frequency's.", (0, 8000), live=True
    )
    seed: int = setting(0, "Of the sampler.", (0, 2**31 - 1))


@dataclass(frozen=True)
class SpectrumSettings:
    sources: int = setting(
        1, "Directions that ml, music and the beamformers take from each band of 500 Hz.", (1, 4), live=True
    )
