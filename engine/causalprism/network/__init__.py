"""Causal networks over named, discrete nodes."""
