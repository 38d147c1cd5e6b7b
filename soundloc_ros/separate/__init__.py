"""From audio and directions to each source's own sound."""
