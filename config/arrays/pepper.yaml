# The Pepper robot's head. 48 kHz, 4 channels.
# Positions and axes are from ODAS's configuration for it.
# Not checked on hardware: try `soundloc check --known-azimuth` on yours.
/**:
  ros__parameters:
    array:
      model: free_field
      x: [-0.0267, -0.0267, 0.0313, 0.0313]
      y: [0.0343, -0.0343, 0.0343, -0.0343]
      z: [0.0, 0.0, 0.0, 0.0]
