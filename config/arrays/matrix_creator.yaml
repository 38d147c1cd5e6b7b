# MATRIX Creator. 8 channels.
# Positions and axes are from MATRIX Labs, the maker.
# Not checked on hardware: try `soundloc check --known-azimuth` on yours.
/**:
  ros__parameters:
    array:
      model: free_field
      x: [0.02009, -0.02009, -0.0485, -0.0485, -0.02009, 0.02009, 0.0485, 0.0485]
      y: [-0.0485, -0.0485, -0.02009, 0.02009, 0.0485, 0.0485, 0.02009, -0.02009]
      z: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
