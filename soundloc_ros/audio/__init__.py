"""Where audio comes from: files, devices and bags."""
