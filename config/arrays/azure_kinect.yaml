# Azure Kinect. 48 kHz, 7 channels.
# Positions and axes are from third parties, who disagree about the order.
# Not checked on hardware: try `soundloc check --known-azimuth` on yours.
/**:
  ros__parameters:
    array:
      model: free_field
      x: [0.0, -0.04, -0.02, 0.02, 0.04, 0.02, -0.02]
      y: [0.0, 0.0, 0.035, 0.035, 0.0, -0.035, -0.035]
      z: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
