"""The experiments of Guo, Zhu and Cheng."""

from soundloc_ros.lab.guo.experiments import reproduce

__all__ = ["reproduce"]
