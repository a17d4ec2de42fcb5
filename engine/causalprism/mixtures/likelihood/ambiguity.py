"""What the data cannot tell apart from the reported mixture."""

from dataclasses import dataclass

from causalprism.mixtures.mixture import Target


@dataclass(frozen=True)
class Ambiguity:
    target: Target
    """The reported target that has rivals."""
    alternatives: tuple[Target, ...]
    """Targets that could hold some or all of its weight."""
    sentence: str
    passed: bool = False
