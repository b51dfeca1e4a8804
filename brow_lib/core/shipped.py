"""The files that come with the package: weights, fitted numbers and templates."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def shipped_file(name: str) -> Path:
    """Write `name` out in the call, so that `io.code_digests` can see which code depends on the file."""
    return PACKAGE / name
