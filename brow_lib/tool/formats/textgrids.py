"""Praat's TextGrids, saved as a text file or a short text file.

Both are the same series of texts and numbers, and Praat passes over all else, such as `xmin =` and `intervals [1]:`.
We read them as it does, since praatio and pympi drop the sign of a time.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from brow_lib.core.errors import InputError
from brow_lib.io.tables import decode_text
from brow_lib.tool.formats.elan import Interval

_TOKEN = re.compile(
    r"""
    "(?P<text>(?:[^"]|"")*+)"
    | (?P<number>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
    | \[\d*\]   # an index
    | !.*       # a comment
    """,
    re.VERBOSE,
)


class _Values:
    """A file's texts and numbers, one after another. Asking for the wrong kind, or past the end, is a ValueError."""

    def __init__(self, content: str) -> None:
        self._tokens: Iterator[re.Match[str]] = (token for token in _TOKEN.finditer(content) if token.lastgroup)

    def text(self) -> str:
        return self._next("text").replace('""', '"').strip()

    def number(self) -> float:
        return float(self._next("number"))

    def count(self) -> int:
        return int(self._next("number"))

    def any_left(self) -> bool:
        return next(self._tokens, None) is not None

    def _next(self, kind: str) -> str:
        token = next(self._tokens, None)
        if token is None or token.lastgroup != kind:
            raise ValueError(f"a {kind} is missing")
        return token[kind]


def read_textgrid(path: Path) -> list[tuple[str, list[Interval]]]:
    """Each tier's name, which need not be its own, and its intervals but for the pauses. A point has no duration."""
    values = _Values(decode_text(path.read_bytes())[0])
    try:
        return _tiers(values)
    except ValueError as error:
        raise InputError(
            path, "not a whole TextGrid that can be read. Open it in Praat, and choose 'Save as text file'"
        ) from error


def _tiers(values: _Values) -> list[tuple[str, list[Interval]]]:
    file_type = values.text()
    object_class = values.text()
    if not file_type.startswith("ooTextFile") or object_class != "TextGrid":
        raise ValueError("it is another kind of file")
    _skip_domain(values)
    tiers = [_tier(values) for _ in range(values.count())]
    if values.any_left():
        raise ValueError("it holds more than it has counted")
    return tiers


def _tier(values: _Values) -> tuple[str, list[Interval]]:
    has_intervals = values.text() == "IntervalTier"
    name = values.text()
    _skip_domain(values)
    intervals = []
    for _ in range(values.count()):
        start = values.number()
        end = values.number() if has_intervals else start
        text = values.text()
        if text:
            intervals.append((start, end, text))
    return name, intervals


def _skip_domain(values: _Values) -> None:
    """The start and the end of the whole grid or tier."""
    values.number()
    values.number()
