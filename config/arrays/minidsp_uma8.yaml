# miniDSP UMA-8. 48 kHz, 8 channels.
# Positions and axes are from ODAS's configuration for it.
# Not checked on hardware: try `soundloc check --known-azimuth` on yours.
/**:
  ros__parameters:
    array:
      model: free_field
      x: [0.0, 0.0, 0.037, 0.037, 0.0, -0.037, -0.037]
      y: [0.0, 0.043, 0.021, -0.021, -0.043, -0.021, 0.021]
      z: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
      channels: [0, 1, 2, 3, 4, 5, 6]
