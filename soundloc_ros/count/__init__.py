"""From candidate directions to counted sources with ids."""
