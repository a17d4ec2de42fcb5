"""Small pieces of the sentences that errors, checks and steps are made of."""

from collections.abc import Iterable, Mapping


def listing(items: Iterable[object], *, most: int = 8) -> str:
    """``a, b and c``, cut short after ``most`` items."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def plural(count: int, noun: str) -> str:
    """``1 row``, ``2 rows``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def assignments(values: Mapping[str, str]) -> str:
    """``A=a0, B=b1``."""
    return ", ".join(f"{node}={state}" for node, state in values.items())
