"""Asano, Asoh and Nakadai's joint Bayesian estimation with a hierarchical noise model. Equation numbers are theirs.

Arrays lead with (groups, blocks). The blocks of a group share a noise model K0; groups, which are frequencies or
repeats of an experiment, are independent.
"""
