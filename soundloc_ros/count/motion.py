"""A source's direction over time: it stands, or it walks round the array, and may change from one to the other.

Azimuth has a Kalman filter for each of the two, mixed as interacting multiple models. Elevation drifts.
"""

import math

from soundloc_ros.circle import turn
from soundloc_ros.jit import Record, kernel

STANDING, WALKING = 0, 1
MOTION_FIELDS = [
    ("azimuth", float),  # the mixture's mean, like the next
    ("speed", float),  # rad/s
    ("azimuth_variance", float),
    ("elevation", float),
    ("elevation_variance", float),
    ("walking", float),  # the chance of it
    ("offsets", float, 2),  # each model's azimuth, from the mean
    ("variances", float, 2),
    ("pace", float),  # the walking model's speed
    ("pace_variance", float),
    ("covariance", float),  # of its azimuth and speed
]
_WALKS_AT_FIRST = 0.1
_SETS_OFF, _STOPS, _STOPS_UNHEARD = 0.03, 0.08, 0.2  # a second
_PACE_VARIANCE = math.radians(20) ** 2
# Variances gained in a second
_SWAY, _SWAY_UNHEARD = math.radians(0.4) ** 2, math.radians(1.0) ** 2
_ACCELERATION = math.radians(4.0) ** 2
_ELEVATION_DRIFT = math.radians(1.0) ** 2


@kernel
def start(track: Record, azimuth: float, azimuth_variance: float, elevation: float, elevation_variance: float) -> None:
    track.azimuth, track.azimuth_variance = azimuth, azimuth_variance
    track.elevation, track.elevation_variance = elevation, elevation_variance
    track.offsets[:] = 0
    track.variances[:] = azimuth_variance
    track.walking, track.speed, track.pace, track.covariance = _WALKS_AT_FIRST, 0.0, 0.0, 0.0
    track.pace_variance = _PACE_VARIANCE


@kernel
def advance(track: Record, seconds: float, heard: bool) -> None:
    """Nobody is followed who sets off in silence, so an unheard track that stands keeps a narrow claim."""
    offsets, variances = track.offsets, track.variances
    sets_off = (1 - track.walking) * -math.expm1(-seconds * _SETS_OFF * heard)
    stops = track.walking * -math.expm1(-seconds * (_STOPS if heard else _STOPS_UNHEARD))
    track.walking += sets_off - stops
    from_standing, from_walking = sets_off / (track.walking + 1e-12), stops / (1 - track.walking + 1e-12)
    lead, standing_variance = offsets[WALKING] - offsets[STANDING], variances[STANDING]
    offsets[STANDING] += from_walking * lead
    variances[STANDING] += from_walking * (variances[WALKING] - standing_variance + (1 - from_walking) * lead**2)
    kept = 1 - from_standing
    offsets[WALKING] -= from_standing * lead
    variances[WALKING] += from_standing * (standing_variance - variances[WALKING] + kept * lead**2)
    track.covariance = kept * (track.covariance + from_standing * lead * track.pace)
    track.pace_variance += from_standing * (_PACE_VARIANCE - track.pace_variance + kept * track.pace**2)
    track.pace *= kept

    variances[STANDING] += (_SWAY if heard else _SWAY_UNHEARD) * seconds
    offsets[WALKING] += track.pace * seconds
    variances[WALKING] += seconds * (2 * track.covariance + seconds * track.pace_variance)
    track.covariance += seconds * track.pace_variance
    track.pace_variance += _ACCELERATION * seconds
    track.elevation_variance += _ELEVATION_DRIFT * seconds
    _summarize(track)


@kernel
def measure(track: Record, azimuth: float, azimuth_noise: float, elevation: float, elevation_noise: float) -> None:
    offsets, variances = track.offsets, track.variances
    log_odds = math.log((track.walking + 1e-9) / (1 - track.walking + 1e-9))
    for model in (STANDING, WALKING):
        surprise, variance = turn(track.azimuth + offsets[model], azimuth), variances[model] + azimuth_noise
        # Student's t, so that one stray measurement does not set a source walking
        log_likelihood = -0.5 * math.log(variance) - 4 * math.log1p(surprise**2 / (7 * variance))
        log_odds += log_likelihood if model == WALKING else -log_likelihood
        if model == WALKING:
            track.pace += surprise * track.covariance / variance
            track.pace_variance -= track.covariance**2 / variance
            track.covariance *= azimuth_noise / variance
        offsets[model] += surprise * variances[model] / variance
        variances[model] *= azimuth_noise / variance
    track.walking = 1 / (1 + math.exp(-log_odds))
    gain = track.elevation_variance / (track.elevation_variance + elevation_noise)
    track.elevation += gain * (elevation - track.elevation)
    track.elevation_variance *= 1 - gain
    _summarize(track)


@kernel
def _summarize(track: Record) -> None:
    offsets, variances, walking = track.offsets, track.variances, track.walking
    lead = offsets[WALKING] - offsets[STANDING]
    track.azimuth = turn(0.0, track.azimuth + offsets[STANDING] + walking * lead)
    offsets[STANDING], offsets[WALKING] = -walking * lead, (1 - walking) * lead
    track.azimuth_variance = (1 - walking) * (variances[STANDING] + walking * lead**2) + walking * variances[WALKING]
    track.speed = walking * track.pace
