# ReSpeaker 6-Mic Circular Array for the Raspberry Pi. 8 channels.
# Positions and axes are from ODAS's configuration for it.
# Not checked on hardware: try `soundloc check --known-azimuth` on yours.
/**:
  ros__parameters:
    array:
      model: free_field
      x: [-0.0232, -0.0463, -0.0232, 0.0232, 0.0463, 0.0232]
      y: [0.0401, 0.0, -0.0401, -0.0401, 0.0, 0.0401]
      z: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
      channels: [0, 1, 2, 3, 4, 5]
