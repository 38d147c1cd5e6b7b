# PlayStation Eye. 4 channels, in a line, so it cannot tell front from back.
# Positions and axes are from ODAS's and HARK's configurations for it.
# Not checked on hardware: try `soundloc check --known-azimuth` on yours.
/**:
  ros__parameters:
    array:
      model: free_field
      x: [0.0, 0.0, 0.0, 0.0]
      y: [-0.03, 0.01, -0.01, 0.03]
      z: [0.0, 0.0, 0.0, 0.0]
