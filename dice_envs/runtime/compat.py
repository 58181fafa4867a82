"""Second names for attributes."""

from typing import Any


def alias(name: str) -> Any:
    """A second name for an attribute."""
    return property(
        lambda self: getattr(self, name),
        lambda self, value: setattr(self, name, value),
        doc=f"Another name for `{name}`.",
    )
