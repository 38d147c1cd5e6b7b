# The parameters that people change most, at their defaults. Copy this file, and pass it as params_file:=FILE.
# `ros2 param describe NODE NAME` explains each one.
/**:
  ros__parameters:
    method: bayes
    fixed_frame: ""       # such as odom, to follow sources while the robot turns
    noise_file: ""        # where the learnt room noise is kept between runs
    localizer:
      low_hz: 0.0
      high_hz: 8000.0
      masked_azimuths_deg: []   # pairs, such as [150, -150] for the sector behind
    counter:
      sensitivity: 0.5
