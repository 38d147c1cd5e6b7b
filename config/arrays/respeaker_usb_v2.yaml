# ReSpeaker Mic Array v2.0 and USB Mic Array. 16 kHz, with the 6-channel firmware: the 1-channel one has no raw microphones.
# Positions and axes are from Seeed Studio, the maker.
# Not checked on hardware: try `soundloc check --known-azimuth` on yours.
/**:
  ros__parameters:
    array:
      model: free_field
      x: [-0.032, 0.0, 0.032, 0.0]
      y: [0.0, -0.032, 0.0, 0.032]
      z: [0.0, 0.0, 0.0, 0.0]
      channels: [1, 2, 3, 4]
