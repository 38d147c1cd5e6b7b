# A MODEL of the HRP-2 robot's head: eight microphones on a rigid sphere of radius 95 mm.
# The real positions and responses are not public. docs/arrays.md shows how to measure your own head.
/**:
  ros__parameters:
    array:
      model: rigid_sphere
      x: [0.0778, 0.0608, -0.0135, -0.082, -0.0611, -0.082, -0.0135, 0.0608]
      y: [0.0, 0.0725, 0.0766, 0.0473, 0.0, -0.0473, -0.0766, -0.0725]
      z: [0.0545, 0.0083, 0.0545, 0.0083, 0.0728, 0.0083, 0.0545, 0.0083]
