"""Reading ELAN files, in which each action has a tier, and a second one for its phases."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from brow_lib.core import limits
from brow_lib.core.errors import InputError
from brow_lib.core.events import PHASES, Event, fill_phases, join_phases

Annotation = tuple[int, int, str]  # start and end in milliseconds, and text
Tiers = dict[str, list[Annotation]]
Role = tuple[str, bool]  # a tier's action, and whether it holds that action's phases
NOTES_PROPERTY = "brow_lib"
_TIER_NAME = re.compile(r"(.*?)([ _-]?phases?)?", re.IGNORECASE | re.DOTALL)
_PARTICIPANT = re.compile(r"@\S*")  # ELAN's convention, as in AU1@P01
_PLAIN_AU = re.compile(r"^AU ?0*", re.IGNORECASE)
_PHASE_NAMES = {phase: phase for phase in PHASES[1:]} | {"peak": "apex"}


@dataclass(frozen=True)
class ElanFile:
    path: Path
    tiers: Tiers
    media: list[Path]  # the places where the file says that its recording is
    notes: dict[str, Any]  # what we kept in it about the analysis; empty in anyone else's file
    root: Element

    def roles(self, actions: Collection[str]) -> dict[Role, str]:
        """The tier that is read for each role. Among rivals only the exact name counts."""
        rivals: dict[Role, list[str]] = {}
        for name in self.tiers:
            if role := _role_of(name, actions):
                rivals.setdefault(role, []).append(name)
        return {
            role: name for role, names in rivals.items() for name in names if len(names) == 1 or name == tier_name(role)
        }

    def unused_tiers(self, actions: Collection[str]) -> list[str]:
        used = self.roles(actions).values()
        return [name for name, annotations in self.tiers.items() if annotations and name not in used]

    def events(self, actions: Collection[str]) -> list[Event]:
        """Every event, with phases that fill it. A file that leaves in doubt which tier to read is refused."""
        if rivals := [name for name in self.unused_tiers(actions) if _role_of(name, actions)]:
            raise InputError(self.path, f"the tier {rivals[0]!r} marks the same action as another. Keep one")
        if not self.roles(actions):
            raise InputError(self.path, "it has no tier named after an action, like 'AU1' or, for phases, 'AU1 phases'")
        return [fill_phases(event) for event in self.as_marked(actions)]

    def as_marked(self, actions: Collection[str]) -> list[Event]:
        spans = {
            role: [(start / 1000, end / 1000, text.strip().lower()) for start, end, text in self.tiers[name] if end]
            for role, name in self.roles(actions).items()
        }
        return [
            event
            for action in actions
            for event in self._events(action, spans.get((action, False)), spans.get((action, True), []))
        ]

    def _events(
        self, action: str, whole: list[tuple[float, float, str]] | None, parts: list[tuple[float, float, str]]
    ) -> list[Event]:
        for start, _, text in parts:
            if text not in (*_PHASE_NAMES, "neutral"):
                raise InputError(
                    self.path, f"the {action} phase at {start:.2f} s is {text!r}; use onset, apex or offset"
                )
        phases = [(_PHASE_NAMES[text], start, end) for start, end, text in parts if text != "neutral"]
        if whole is None:
            return join_phases(action, phases)
        starts, ends = [phase[1] for phase in phases], [phase[2] for phase in phases]
        return [
            Event(
                action,
                start,
                end,
                phases[bisect_right(ends, start) : bisect_left(starts, end)],
                text if text in ("left", "right", "both") else None,
            )
            for start, end, text in whole
        ]


def tier_name(role: Role) -> str:
    return role[0] + " phases" * role[1]


def read_elan(path: Path) -> ElanFile:
    if not path.is_file():
        raise InputError(path, "no such file")
    root = read_xml(path)
    media = root.findall("HEADER/MEDIA_DESCRIPTOR")
    try:
        origin = time_origin(root)
        slots = {slot.attrib["TIME_SLOT_ID"]: slot.get("TIME_VALUE") for slot in root.iter("TIME_SLOT")}
        tiers = {tier.attrib["TIER_ID"]: _read_tier(tier, slots, origin) for tier in root.iter("TIER")}
        notes = dict(json.loads(root.findtext(f"HEADER/PROPERTY[@NAME='{NOTES_PROPERTY}']") or "{}"))
    except (KeyError, ValueError, TypeError) as error:
        raise InputError(path, "a damaged ELAN file. Open it in ELAN and save it again") from error
    links = [link for medium in media[:1] for name in ("RELATIVE_MEDIA_URL", "MEDIA_URL") if (link := medium.get(name))]
    places = [url2pathname(urlsplit(link).path) if link.startswith("file:") else link for link in links]
    return ElanFile(path, tiers, [path.parent / place for place in places], notes, root)


def time_origin(root: Element) -> int:
    """Milliseconds of the recording that lie before the file's time 0."""
    medium = root.find("HEADER/MEDIA_DESCRIPTOR")
    return 0 if medium is None else int(medium.get("TIME_ORIGIN", 0))


def read_xml(path: Path) -> Element:
    limits.check_size(path, path.stat().st_size, limits.XML_BYTES)
    try:
        return ElementTree.parse(path).getroot()
    except DefusedXmlException as error:
        raise InputError(path, "it declares XML entities, which are never expanded. Save it without them") from error
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(path, f"not readable as XML ({error}). Save it again") from error


def _read_tier(tier: Element, slots: dict[str, str | None], origin: int) -> list[Annotation]:
    """A boundary that was never aligned has no time. Like ELAN, we space those evenly between their neighbours."""
    marks = tier.findall("ANNOTATION/ALIGNABLE_ANNOTATION")
    bounds = [(mark.attrib["TIME_SLOT_REF1"], mark.attrib["TIME_SLOT_REF2"]) for mark in marks]
    times = {slot: float(value) for pair in bounds for slot in pair if (value := slots[slot]) is not None}
    following = dict(bounds)
    for chain in ([first, last] for first, last in bounds if first in times and last not in times):
        while chain[-1] not in times and len(chain) <= len(bounds):
            chain.append(following[chain[-1]])
        times |= dict(zip(chain, np.linspace(times[chain[0]], times[chain[-1]], len(chain)), strict=True))
    annotations = [
        (round(times[first]) + origin, round(times[last]) + origin, mark.findtext("ANNOTATION_VALUE") or "")
        for (first, last), mark in zip(bounds, marks, strict=True)
    ]
    # Annotations that only refer to others have no times, but adding one is still an edit.
    return sorted(
        annotations + [(0, 0, mark.findtext("ANNOTATION_VALUE") or "") for mark in tier.iter("REF_ANNOTATION")]
    )


def _role_of(name: str, actions: Collection[str]) -> Role | None:
    parts = _TIER_NAME.fullmatch(_PARTICIPANT.sub("", name).strip())
    assert parts
    code = _PLAIN_AU.sub("AU", parts[1]).casefold()
    return next(((action, bool(parts[2])) for action in actions if action.casefold() == code), None)
