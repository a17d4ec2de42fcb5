"""Checks, in plain words, of what the estimate takes for granted."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    name: str
    """A short heading, the same whether it passes or not."""
    passed: bool
    sentence: str
