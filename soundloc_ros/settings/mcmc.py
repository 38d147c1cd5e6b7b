"""Settings of Asano, Asoh and Nakadai's method, and of the estimators that they compare it with."""

from dataclasses import dataclass


@dataclass(frozen=True)
class McmcSettings:
    pass


@dataclass(frozen=True)
class SpectrumSettings:
    pass
