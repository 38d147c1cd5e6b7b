# miniDSP UMA-16. 16 channels.
# Positions and axes are from Acoular's geometry file for it.
# Not checked on hardware: try `soundloc check --known-azimuth` on yours.
/**:
  ros__parameters:
    array:
      model: free_field
      x: [0.021, 0.063, 0.021, 0.063, 0.021, 0.063, 0.021, 0.063, -0.063, -0.021, -0.063, -0.021, -0.063, -0.021, -0.063, -0.021]
      y: [-0.063, -0.063, -0.021, -0.021, 0.021, 0.021, 0.063, 0.063, 0.063, 0.063, 0.021, 0.021, -0.021, -0.021, -0.063, -0.063]
      z: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
