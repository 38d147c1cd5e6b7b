# ReSpeaker 4-Mic Array for the Raspberry Pi. 4 channels.
# Positions and axes are from ODAS's configuration for it.
# Not checked on hardware: try `soundloc check --known-azimuth` on yours.
/**:
  ros__parameters:
    array:
      model: free_field
      x: [-0.0405, 0.0, 0.0405, 0.0]
      y: [0.0, 0.0405, 0.0, -0.0405]
      z: [0.0, 0.0, 0.0, 0.0]
