# MATRIX Voice. 8 channels.
# Positions and axes are from MATRIX Labs, the maker.
# Not checked on hardware: try `soundloc check --known-azimuth` on yours.
/**:
  ros__parameters:
    array:
      model: free_field
      x: [0.0, -0.03813, -0.02098, 0.01197, 0.03591, 0.03281, 0.005, -0.02657]
      y: [0.0, 0.00358, 0.03204, 0.03638, 0.01332, -0.01977, -0.03797, -0.02758]
      z: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
