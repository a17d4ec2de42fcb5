"""Stepping through a solve."""
