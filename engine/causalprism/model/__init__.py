"""Graphs, networks, targets and mixtures, and drawing rows from them."""
