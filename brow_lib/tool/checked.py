"""Checked time: what a person says that they have looked through. Only there does "no mark" mean "absent"."""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from operator import itemgetter
from typing import Self

from brow_lib.core.errors import BrowError
from brow_lib.core.spans import Span, common_spans, joined_spans, spans_without
from brow_lib.tool.events import Event, action_named

CHECKED = "checked"  # the name of its ELAN tier, and its `action` in a table of marks
EVERY_ACTION = ""
Passage = tuple[str, float, float]  # an action or `EVERY_ACTION`, and a start and an end in seconds

_CODE = re.compile(r"[^\s,;+@=-]([^,;+@]{0,38}[^\s,;+@])?")
# Names that mean something else in an ELAN file or a table.
_RESERVED = re.compile(rf"{CHECKED}|all|.*phases?|brow_raise|(non_)?duchenne_smile", re.IGNORECASE)


@dataclass(frozen=True)
class Checked:
    spans: Mapping[str, Sequence[Span]] = field(default_factory=dict)  # by action; in order, and without overlaps

    @classmethod
    def of_passages(cls, passages: Iterable[Passage]) -> Self:
        by_action: dict[str, list[Span]] = {}
        for action, start, end in passages:
            if end > start:
                by_action.setdefault(action, []).append((start, end))
        return cls({action: joined_spans(spans) for action, spans in by_action.items()})

    def __bool__(self) -> bool:
        return bool(self.spans)

    @property
    def passages(self) -> list[Passage]:
        return [(action, start, end) for action, spans in self.spans.items() for start, end in spans]

    @property
    def for_any_action(self) -> list[Span]:
        return joined_spans((start, end) for _, start, end in self.passages)

    def of(self, action: str) -> list[Span]:
        """The times that were checked for this action, alone or with all others."""
        return joined_spans((start, end) for name in {action, EVERY_ACTION} for start, end in self.spans.get(name, ()))

    def holds(self, event: Event) -> bool:
        """Whether the event's middle lies in time that was checked for its action."""
        middle = (event.start + event.end) / 2
        for spans in (self.spans.get(event.action), self.spans.get(EVERY_ACTION)):
            if spans and (begun := bisect_right(spans, middle, key=itemgetter(0))) and middle <= spans[begun - 1][1]:
                return True
        return False

    def changed(self, check: Iterable[Passage], uncheck: Iterable[Passage]) -> Self:
        taken = self.of_passages(uncheck).spans
        left = {action: spans_without(spans, taken.get(action, ())) for action, spans in self.spans.items()}
        return self.of_passages([*Checked(left).passages, *check])

    def within(self, span: Span) -> Self:
        inside = {action: common_spans(spans, [span]) for action, spans in self.spans.items()}
        return self.of_passages(Checked(inside).passages)

    def on_clock(self, time: Callable[[float], float]) -> Self:
        return self.of_passages((action, time(start), time(end)) for action, start, end in self.passages)

    def only_for(self, actions: Iterable[str]) -> Self:
        return self.of_passages((action, *span) for action in actions for span in self.of(action))

    def pieces(self) -> list[tuple[float, float, tuple[str, ...]]]:
        """The same time in pieces that do not overlap, each with its actions, or with none if it is for all."""
        pieces: list[tuple[float, float, tuple[str, ...]]] = []
        for start, end in pairwise(sorted({time for _, *span in self.passages for time in span})):
            actions = tuple(action for action in sorted(self.spans) if self.holds(Event(action, start, end)))
            if not actions:
                continue
            actions = () if EVERY_ACTION in actions else actions
            if pieces and pieces[-1][1:] == (start, actions):
                start = pieces.pop()[0]
            pieces.append((start, end, actions))
        return pieces


def actions_in(text: str, codes: Collection[str]) -> list[str] | None:
    """The actions that a checked passage's text names, as in "AU1, AU2" or "1+2". None if a name is not known."""
    if text.strip().casefold() in ("", "all"):
        return [EVERY_ACTION]
    actions: list[str | None] = []
    for part in filter(None, map(str.strip, re.split("[,;+]", text))):
        actions += [code] if (code := action_named(part, codes)) else [action_named(w, codes) for w in part.split()]
    return None if None in actions else list(map(str, actions))


def own_code(name: str, known: Collection[str]) -> str:
    """A name that a coder gives to a behaviour, in the spelling that it already has if it is known."""
    if code := action_named(name, known):
        return code
    if not _CODE.fullmatch(name) or not name.isprintable() or _RESERVED.fullmatch(name):
        raise BrowError(
            f"{name!r} cannot name a code. Use up to 40 characters without , ; + or @, no = or - first, and none of "
            "checked, all, phases, brow_raise and duchenne_smile"
        )
    return name


def own_codes(names: str | Iterable[str], known: Collection[str]) -> list[str]:
    """From names that may be joined by commas."""
    parts = ",".join([names] if isinstance(names, str) else names).split(",")
    return list(dict.fromkeys(own_code(part.strip(), known) for part in parts if part.strip()))
