"""Measure an array's own manifold, from sweeps or speech at known directions."""
