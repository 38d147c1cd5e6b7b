"""Settings of Guo, Zhu and Cheng's method."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CicsSettings:
    pass
