"""What both papers' settings share: checking them, and changing one at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, ClassVar, Literal, Self, get_args, get_origin

import numpy as np

from brow_lib.core.errors import BrowError


@dataclass(frozen=True)
class PaperSettings:
    """Every choice that a paper made or left open. The defaults are our reading of it."""

    other_readings: ClassVar[Mapping[str, Sequence[Any]]] = {}  # by setting, the other values that a reader might take
    _may_be_zero: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if get_origin(field.type) is Literal:
                if value not in get_args(field.type):
                    choices = ", ".join(map(repr, get_args(field.type)))
                    raise BrowError(f"{field.name} is one of {choices}, and not {value!r}")
            elif get_origin(field.type) is tuple:
                kind = get_args(field.type)[0]
                numbers = tuple(self._number(field.name, each, kind) for each in np.ravel(value).tolist() or [value])
                object.__setattr__(self, field.name, numbers)
            else:
                object.__setattr__(self, field.name, self._number(field.name, value, field.type))

    def _number(self, name: str, value: object, kind: Any) -> float:
        least = "0 or more" if name in self._may_be_zero else "above 0"
        is_allowed = isinstance(value, Real) and (float(value) > 0 or (value == 0 and name in self._may_be_zero))
        if not is_allowed or (kind is int and not float(value).is_integer()):  # type: ignore[arg-type]
            number = "whole number" if kind is int else "number"
            raise BrowError(f"{name} is a {number}, {least}, and not {value!r}")
        return kind(value)

    def changes(self) -> str:
        """The settings that differ from our reading, such as "vote_frames=1 maxima=signed"."""
        changed = [field.name for field in fields(self) if getattr(self, field.name) != field.default]
        return " ".join(f"{name}={as_text(getattr(self, name))}" for name in changed)

    def readings(self) -> Iterator[tuple[str, str, Self]]:
        """These settings with one changed at a time: its name, its new value as text, and the settings."""
        for name, values in self.other_readings.items():
            for value in values:
                if (changed := replace(self, **{name: value})) != self:
                    yield name, as_text(value), changed


def as_text(value: object) -> str:
    """A setting's value, as `make reproduce SET=...` takes it."""
    if isinstance(value, tuple):
        return ",".join(map(as_text, value))
    return f"{value:g}" if isinstance(value, float) else str(value)
