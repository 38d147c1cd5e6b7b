"""What the nodes add to the settings tree."""

from dataclasses import dataclass, field

from soundloc_ros.audio.continuity import GAP_TOLERANCE
from soundloc_ros.errors import InputError
from soundloc_ros.settings import Settings
from soundloc_ros.settings.schema import setting

DEFAULT_ARRAY = "hrp2_head"
DEFAULT_FRAME = "microphones"


@dataclass(frozen=True)
class CaptureSettings:
    file: str = setting("", "An audio file or a bag to play. Empty for a sound card.")
    topic: str = setting("", "The bag's audio topic, if it has several.")
    loop: bool = setting(False, "Play the file again and again.")
    speed: float = setting(1.0, "Play the file this many times faster than real time.", (0.1, 100))
    wait_for: str = setting("audio_stamped", "Topics, with spaces between, that need a subscriber before a file plays.")
    delay: float = setting(0.5, "Seconds from then until it plays, for DDS to connect the subscribers.", (0, 60))
    device: str = setting("", "Part of a name in `soundloc devices`. Empty for the only card with enough channels.")
    rate: int = setting(0, "The sound card's sample rate in Hz. 0 lets the node choose.", (0, 192000))
    channels: int = setting(0, "How many of the sound card's channels to open. 0 lets the node choose.", (0, 255))
    sample_format: str = setting("F32LE", "What to publish. S16LE halves the traffic.", choices=("F32LE", "S16LE"))

    def __post_init__(self) -> None:
        if self.file and self.device:
            raise InputError("give capture.file or capture.device, not both")


@dataclass(frozen=True)
class MarkerSettings:
    length: float = setting(
        1.0, "Length of the arrows, and radius of the candidates' ring, in m.", (0.05, 50), live=True
    )


@dataclass(frozen=True)
class SeparatorSettings:
    ros4hri: bool = setting(False, "Publish voices under /humans/voices, as REP-155 lays out. Needs hri_msgs.")


@dataclass(frozen=True)
class NodeSettings(Settings):
    autostart: bool = setting(True, "Configure and activate at start-up, and exit if that fails.")
    array_file: str = setting("", f"A preset's name or an array file. Empty for `array.*`, or else {DEFAULT_ARRAY}.")
    frame_id: str = setting("", f"The array's TF frame. Empty for the audio's own, or else {DEFAULT_FRAME}.")
    fixed_frame: str = setting("", "Follow and report sources in the axes of this TF frame. Empty for the array's.")
    noise_file: str = setting("", "Learnt room noise: loaded at start-up if it exists, and the services' default path.")
    gap_tolerance: float = setting(
        GAP_TOLERANCE, "Audio was lost if a stamp is more than this many seconds late.", (0.001, 10), live=True
    )
    capture: CaptureSettings = field(default_factory=CaptureSettings)
    markers: MarkerSettings = field(default_factory=MarkerSettings)
    separator: SeparatorSettings = field(default_factory=SeparatorSettings)
