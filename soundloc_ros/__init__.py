"""Sound source localization and counting for robots. The Python API is `soundloc_ros.api`."""
