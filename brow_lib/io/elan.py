"""Reading and writing ELAN files, in which each action has a tier, and a second one for its phases.

A file that exists is edited in place, so that all else that people put in it stays.
"""

import json
import mimetypes
import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname
from xml.etree.ElementTree import Element, ElementTree, ParseError, SubElement, indent

import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import parse

from brow_lib.core import limits
from brow_lib.core.errors import InputError
from brow_lib.core.events import PHASES, Event, fill_phases, join_phases
from brow_lib.io.files import link_from, replacing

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
                tuple(phases[bisect_right(ends, start) : bisect_left(starts, end)]),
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
        return parse(path).getroot()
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


_SCHEMA_ORDER = ("LICENSE", "HEADER", "TIME_ORDER", "TIER", "LINGUISTIC_TYPE", "LOCALE", "LANGUAGE", "CONSTRAINT")
_TIER_TYPES = {False: {"LINGUISTIC_TYPE_ID": "default-lt"}, True: {"LINGUISTIC_TYPE_ID": "phases"}}
_WITHIN_PARENT = "Included_In"
_CONSTRAINTS = ("Time_Subdivision", "Symbolic_Subdivision", "Symbolic_Association", _WITHIN_PARENT)  # ELAN's four
_SLOTS = ("TIME_SLOT_REF1", "TIME_SLOT_REF2")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")  # as in a file name that is not UTF-8


def blank_elan(path: Path) -> ElanFile:
    root = Element(
        "ANNOTATION_DOCUMENT",
        {
            "AUTHOR": "brow_lib",
            "DATE": datetime.now(UTC).isoformat(timespec="seconds"),
            "VERSION": "2.8",
            "FORMAT": "2.8",
            "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv2.8.xsd",
        },
    )
    SubElement(root, "HEADER", TIME_UNITS="milliseconds")
    return ElanFile(path, {}, [], {}, root)


class ElanDraft:
    """Changes to an ELAN file, in seconds on its own clock. The `file` must not be used for a second draft."""

    def __init__(self, file: ElanFile, actions: Collection[str]) -> None:
        self._file, self._root, self._roles = file, file.root, file.roles(actions)
        self._origin = time_origin(self._root)
        self._header, self._slots = _child(self._root, "HEADER"), _child(self._root, "TIME_ORDER")
        self._times = {slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE") for slot in self._slots}
        names = [*self._times, *(element.get("ANNOTATION_ID") for element in self._root.iter())]
        taken = [int(found[0]) for name in names if name and (found := re.search(r"\d+$", name))]
        self._numbers = count(max(taken, default=0) + 1)

    def link(self, video: Path) -> None:
        """Link the recording, from the folder where the file will lie."""
        link, home = {"MEDIA_URL": video.absolute().as_uri()}, self._file.path.parent
        relative = link_from(home, video)
        if not (Path(relative).is_absolute() or _NOT_XML.search(relative)):
            link["RELATIVE_MEDIA_URL"] = relative if relative.startswith("..") else f"./{relative}"
        if (medium := self._header.find("MEDIA_DESCRIPTOR")) is None:
            kind = mimetypes.guess_type(video.name)[0] or "video/*"
            self._header.insert(0, medium := Element("MEDIA_DESCRIPTOR", MIME_TYPE=kind))
        medium.attrib.pop("RELATIVE_MEDIA_URL", None)
        medium.attrib |= link

    def change(self, action: str, remove: Iterable[Event], add: Iterable[Event]) -> None:
        """An event that replaces one which it overlaps keeps that one's annotation, with whatever refers to it."""
        only_phases = (action, True) in self._roles and (action, False) not in self._roles
        whole = None if only_phases else self._tier((action, False))
        phases, add = self._tier((action, True)), list(add)
        for event in remove:
            for annotation in self._during(phases, event):
                self._check_free(phases, annotation, event)
                phases.remove(annotation)
            for annotation in self._during(whole, event)[:1] if whole is not None else []:
                heir = next((new for new in add if new.start < event.end and new.end > event.start), None)
                if heir is None or heir.start > event.start or heir.end < event.end:
                    self._check_free(whole, annotation, event, referring=heir is None)
                if heir is None:
                    whole.remove(annotation)  # type: ignore[union-attr]
                    continue
                add.remove(heir)
                self._place(annotation[0], heir.start, heir.end, None if heir.side == event.side else heir.side or "")
                self._add_phases(phases, heir.phases)
        for event in add:
            if whole is not None:
                self._add(whole, event.start, event.end, event.side or "")
            self._add_phases(phases, event.phases or [("apex", event.start, event.end)] * only_phases)

    def save(self, target: Path, notes: Mapping[str, Any]) -> None:
        _child(self._header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(next(self._numbers))
        _child(self._header, "PROPERTY", NAME=NOTES_PROPERTY).text = json.dumps(notes, separators=(",", ":"))
        used = {mark.get(slot) for mark in self._root.iter("ALIGNABLE_ANNOTATION") for slot in _SLOTS}
        self._slots[:] = [slot for slot in self._slots if slot.get("TIME_SLOT_ID") in used]
        places = {tag: place for place, tag in enumerate(_SCHEMA_ORDER)}
        self._root[:] = sorted(self._root, key=lambda element: places.get(element.tag, len(places)))
        indent(self._root, "\t")
        with replacing(target) as draft:
            ElementTree(self._root).write(draft, "UTF-8", xml_declaration=True)

    def _tier(self, role: Role) -> Element:
        action, of_phases = role
        name = self._roles.setdefault(role, tier_name(role))
        tier = _child(self._root, "TIER", TIER_ID=name)
        if "LINGUISTIC_TYPE_REF" not in tier.attrib:
            kind = _child(self._root, "LINGUISTIC_TYPE", **_TIER_TYPES[of_phases])
            kind.attrib.setdefault("TIME_ALIGNABLE", "true")
            tier.set("LINGUISTIC_TYPE_REF", kind.attrib["LINGUISTIC_TYPE_ID"])
            if of_phases:
                tier.set("PARENT_REF", self._roles[action, False])
                kind.set("CONSTRAINTS", _WITHIN_PARENT)
                for stereotype in _CONSTRAINTS:
                    _child(self._root, "CONSTRAINT", STEREOTYPE=stereotype).attrib.setdefault("DESCRIPTION", stereotype)
        return tier

    def _during(self, tier: Element, event: Event) -> list[Element]:
        """The tier's annotations that overlap the event."""
        first, last = (round(time * 1000) - self._origin for time in (event.start, event.end))
        found = []
        for annotation in tier:
            times = [int(time) for slot in _SLOTS if (time := self._times.get(annotation[0].get(slot)))]
            if times and min(times) < last and max(times) > first:
                found.append(annotation)
        return found

    def _check_free(self, tier: Element | None, annotation: Element, event: Event, referring: bool = True) -> None:
        """What people have hung on an annotation would be lost with it, or left outside it."""
        for child in self._root.iter("TIER"):
            name = child.get("TIER_ID")
            if tier is None or child.get("PARENT_REF") != tier.get("TIER_ID") or name in self._roles.values():
                continue
            referred = {mark.get("ANNOTATION_REF") for mark in child.iter("REF_ANNOTATION")}
            if (referring and annotation[0].get("ANNOTATION_ID") in referred) or self._during(child, event):
                raise InputError(
                    self._file.path,
                    f"the {event.action} at {event.start:.2f} s has notes on the tier {name!r}. Change it in ELAN",
                )

    def _add_phases(self, tier: Element, phases: Iterable[tuple[str, float, float]]) -> None:
        for name, start, end in phases:
            self._add(tier, start, end, name)

    def _add(self, tier: Element, start: float, end: float, text: str) -> None:
        annotation = SubElement(tier, "ANNOTATION")
        mark = SubElement(annotation, "ALIGNABLE_ANNOTATION", ANNOTATION_ID=f"a{next(self._numbers)}")
        self._place(mark, start, end, text)

    def _place(self, mark: Element, start: float, end: float, text: str | None) -> None:
        for slot, time in zip(_SLOTS, (start, end), strict=True):
            name, value = f"ts{next(self._numbers)}", str(max(0, round(time * 1000) - self._origin))
            if self._times.get(mark.get(slot)) != value:
                SubElement(self._slots, "TIME_SLOT", TIME_SLOT_ID=name, TIME_VALUE=value)
                self._times[name] = value
                mark.set(slot, name)
        if text is not None:
            _child(mark, "ANNOTATION_VALUE").text = text


def _child(parent: Element, tag: str, **attributes: str) -> Element:
    """The first such child, which is made if there is none."""
    found = (child for child in parent.findall(tag) if attributes.items() <= child.attrib.items())
    existing = next(found, None)
    return SubElement(parent, tag, attributes) if existing is None else existing
