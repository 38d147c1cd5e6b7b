"""Guo, Zhu and Cheng's method: the circular integrated cross spectrum at onsets that an SVM selects."""
