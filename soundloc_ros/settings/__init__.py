"""The settings tree: the one source of the ROS parameters, the CLI's `--set` and the reference page."""

from dataclasses import dataclass, field

from soundloc_ros.errors import InputError
from soundloc_ros.localize.methods import METHODS
from soundloc_ros.settings.cics import CicsSettings
from soundloc_ros.settings.mcmc import McmcSettings, SpectrumSettings
from soundloc_ros.settings.schema import leaves, setting


@dataclass(frozen=True)
class LocalizerSettings:
    low_hz: float = setting(0.0, "Ignore sound below this frequency.", (0, 7000), live=True)
    high_hz: float = setting(8000.0, "Ignore sound above this frequency.", (300, 8000), live=True)
    masked_azimuths_deg: tuple[float, ...] = setting(
        (),
        "Sectors of the array's frame to ignore, as pairs: from, and counter-clockwise to.",
        (-360, 360),
        live=True,
    )
    masked_below_deg: float = setting(-90.0, "Ignore directions below this elevation.", (-90, 90), live=True)

    def __post_init__(self) -> None:
        if self.low_hz >= self.high_hz:
            raise InputError("localizer.low_hz must be below localizer.high_hz")
        if len(self.masked_azimuths_deg) % 2:
            raise InputError("localizer.masked_azimuths_deg must hold pairs: from, to")


@dataclass(frozen=True)
class CounterSettings:
    sensitivity: float = setting(
        0.5, "How much worse a missed source is than a false one: 0.5 is equal.", (0.01, 0.99), live=True
    )


@dataclass(frozen=True)
class BayesSettings:
    model: str = setting("", "A file from `soundloc train bayes`, to use in place of the shipped model.")


@dataclass(frozen=True)
class Settings:
    method: str = setting("bayes", "How to localize. It also sets the STFT.", choices=tuple(METHODS))
    localizer: LocalizerSettings = field(default_factory=LocalizerSettings)
    counter: CounterSettings = field(default_factory=CounterSettings)
    bayes: BayesSettings = field(default_factory=BayesSettings)
    mcmc: McmcSettings = field(default_factory=McmcSettings)
    spectrum: SpectrumSettings = field(default_factory=SpectrumSettings)
    cics: CicsSettings = field(default_factory=CicsSettings)

    def __post_init__(self) -> None:
        for name, leaf, value in leaves(self):
            leaf.checked(name, value)
