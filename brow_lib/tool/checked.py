"""Checked time: what a person says that they have looked through. Only there does "no mark" mean "absent"."""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise
from math import inf
from operator import itemgetter
from typing import Self

from brow_lib.core.errors import BrowError
from brow_lib.core.spans import Span, common_spans, joined_spans, spans_without
from brow_lib.tool.events import Event, action_named, split_parts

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
        spans: list[Span] = []
        for name in {action, EVERY_ACTION}:
            spans += [(start, end) for start, end in self.spans.get(name, ())]
        return joined_spans(spans)

    def of_all(self, actions: Iterable[str]) -> list[Span]:
        """The times that were checked for each of these actions."""
        return reduce(common_spans, map(self.of, actions))

    def spelled_out(self, actions: Iterable[str], within: Sequence[Span] = ((-inf, inf),)) -> Self:
        """With these actions in place of `EVERY_ACTION`, which must not come to mean a code that is invented later."""
        spans = common_spans(self.of(EVERY_ACTION), within)
        rest = {**self.spans, EVERY_ACTION: spans_without(self.of(EVERY_ACTION), spans)}
        return self.of_passages([*Checked(rest).passages, *((action, *span) for action in actions for span in spans)])

    def gathered(self, actions: Iterable[str]) -> Self:
        """With `EVERY_ACTION` again wherever all of these are checked."""
        for_all = [(EVERY_ACTION, *span) for span in self.of_all(actions)]
        return self.changed(check=for_all, uncheck=for_all)

    def holds(self, event: Event) -> bool:
        """Whether the event's middle lies in time that was checked for its action."""
        middle = (event.start + event.end) / 2
        for spans in (self.spans.get(event.action), self.spans.get(EVERY_ACTION)):
            if not spans:
                continue
            begun = bisect_right(spans, middle, key=itemgetter(0))
            if begun > 0 and middle <= spans[begun - 1][1]:
                return True
        return False

    def changed(self, check: Iterable[Passage], uncheck: Iterable[Passage]) -> Self:
        """Time that is taken back for every action is also taken back for each by its name."""
        taken = self.of_passages(uncheck)
        left = {action: spans_without(spans, taken.of(action)) for action, spans in self.spans.items()}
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
        boundaries = set()
        for _, start, end in self.passages:
            boundaries |= {start, end}
        for start, end in pairwise(sorted(boundaries)):
            actions = tuple(action for action in sorted(self.spans) if self.holds(Event(action, start, end)))
            if not actions:
                continue
            if EVERY_ACTION in actions:
                actions = ()
            if pieces:
                last_start, last_end, last_actions = pieces[-1]
                if last_end == start and last_actions == actions:
                    pieces[-1] = (last_start, end, actions)
                    continue
            pieces.append((start, end, actions))
        return pieces


def actions_in(text: str, codes: Collection[str]) -> list[str] | None:
    """The actions that a checked passage's text names, as in "AU1, AU2" or "1+2". None if a name is not known."""
    if text.strip().casefold() in ("", "all"):
        return [EVERY_ACTION]
    actions = []
    for part in split_parts(text, "[,;+]"):
        # A code may hold spaces. Where the whole part is none, each of its words must be one.
        names = [part] if action_named(part, codes) else part.split()
        for name in names:
            action = action_named(name, codes)
            if action is None:
                return None
            actions.append(action)
    return actions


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
    text = names if isinstance(names, str) else ",".join(names)
    codes = [own_code(part, known) for part in split_parts(text, ",")]
    return list(dict.fromkeys(codes))
