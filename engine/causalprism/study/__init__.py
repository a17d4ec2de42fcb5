"""Simulation studies: both estimators on problems whose answer is known."""
