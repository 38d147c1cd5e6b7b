"""The table of methods. It imports none of them, so that listing them is instant."""

from dataclasses import dataclass

from soundloc_ros.framing import Framing


@dataclass(frozen=True)
class MethodEntry:
    implementation: str  # "module:class", a subclass of `Method`
    framing: Framing


_ASANO = Framing(frame=512, hop=128, block_frames=25, low_hz=250, high_hz=7250)
_GUO = Framing(frame=320, hop=160, block_frames=10, low_hz=200, high_hz=7500)

METHODS = {
    "bayes": MethodEntry(
        "soundloc_ros.localize.bayes.method:Bayes",
        Framing(frame=400, hop=200, block_frames=8, low_hz=240, high_hz=7240),
    ),
    "cics": MethodEntry("soundloc_ros.localize.cics.method:Cics", _GUO),
    "mcmc": MethodEntry("soundloc_ros.localize.mcmc.method:Mcmc", _ASANO),
    "ml": MethodEntry("soundloc_ros.localize.classic.methods:MaximumLikelihood", _ASANO),
    "music": MethodEntry("soundloc_ros.localize.classic.methods:Music", _ASANO),
    "gevd_music": MethodEntry("soundloc_ros.localize.classic.methods:GevdMusic", _ASANO),
    "delay_and_sum": MethodEntry("soundloc_ros.localize.classic.methods:DelayAndSum", _ASANO),
    "minimum_variance": MethodEntry("soundloc_ros.localize.classic.methods:MinimumVariance", _ASANO),
    "isotropic": MethodEntry("soundloc_ros.localize.classic.methods:Isotropic", _ASANO),
    "srp_phat": MethodEntry("soundloc_ros.localize.classic.methods:SrpPhat", _ASANO),
}
