"""The graph that the baseline demands: the given edges, and those that it cannot do without."""
