# ReSpeaker XVF3800. 16 kHz, with the 6-channel firmware.
# Positions and axes are from Seeed Studio, the maker.
# Not checked on hardware: try `soundloc check --known-azimuth` on yours.
/**:
  ros__parameters:
    array:
      model: free_field
      x: [0.033, 0.033, -0.033, -0.033]
      y: [-0.033, 0.033, 0.033, -0.033]
      z: [0.0, 0.0, 0.0, 0.0]
      channels: [2, 3, 4, 5]
