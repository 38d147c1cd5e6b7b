"""Simulation, training and experiments. Nothing at run time imports this package."""
