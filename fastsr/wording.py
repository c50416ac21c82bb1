"""Lists and counts, as messages give them."""

from collections.abc import Sequence


def some_of(names: Sequence[str], most: int = 8) -> str:
    """Such as ``a, b and 3 more``."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(name[:40] for name in names[:most]) + more


def counted(count: int, noun: str) -> str:
    """Such as ``1 scene`` or ``1,200 scenes``."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
