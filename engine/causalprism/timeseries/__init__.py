"""Impacts of events in time series (Huang and Kleinberg, FLAIRS 2015)."""
