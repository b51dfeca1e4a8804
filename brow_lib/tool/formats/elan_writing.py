"""Writing ELAN files. One that exists is edited in place, so that all else that people put in it stays."""

import json
import mimetypes
import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from itertools import count, pairwise
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from brow_lib.core.errors import InputError
from brow_lib.io.files import link_from, replacing
from brow_lib.tool.checked import CHECKED, EVERY_ACTION, Checked, actions_in
from brow_lib.tool.events import Event, Phase, mark_text, side_and_intensity
from brow_lib.tool.formats.elan import NOTES_PROPERTY, ElanFile, Role, tier_name, time_origin, video_medium

_SCHEMA_ORDER = ("LICENSE", "HEADER", "TIME_ORDER", "TIER", "LINGUISTIC_TYPE", "LOCALE", "LANGUAGE", "CONSTRAINT")
_WITHIN_PARENT = "Included_In"
_SUBDIVISION = "Time_Subdivision"
_CONSTRAINTS = (_SUBDIVISION, "Symbolic_Subdivision", "Symbolic_Association", _WITHIN_PARENT)  # ELAN's four
_DECLARATION = b"<?xml version='1.0' encoding='UTF-8'?>\n"
_START_SLOT = "TIME_SLOT_REF1"
_END_SLOT = "TIME_SLOT_REF2"
_SLOTS = (_START_SLOT, _END_SLOT)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")  # as in a file name that is not UTF-8


class _SortedTier(NamedTuple):
    """The annotations that a tier had in the file, in order of time, with their milliseconds."""

    starts: list[int]
    ends: list[int]
    annotations: list[Element]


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
    return ElanFile(path, tiers={}, media=[], notes={}, root=root)


def can_change(file: ElanFile, action: str) -> bool:
    """Marks that take their times from a tier of someone's own can only be changed in ELAN."""
    constraints = [file.constraint_of(tier) for _, tier in sorted(file.roles([action]).items())]
    if constraints and constraints[0]:  # the events' tier or, without one, the phases'
        return False
    return not any(constraint.startswith("Symbolic") for constraint in constraints)


class ElanDraft:
    """Changes to an ELAN file, in seconds on its own clock. The `file` must not be used for a second draft."""

    def __init__(self, file: ElanFile, actions: Collection[str]) -> None:
        self._file = file
        self._root = file.root
        self._actions = actions
        self._roles = file.roles(actions)
        self._sorted: dict[Element, _SortedTier] = {}
        self._vocabularies = self._root.findall("CONTROLLED_VOCABULARY")
        self._removed: set[Element] = set()
        self._origin = time_origin(self._root)
        self._header = _child(self._root, "HEADER")
        self._slots = _child(self._root, "TIME_ORDER")
        self._times = {slot.get("TIME_SLOT_ID", ""): slot.get("TIME_VALUE") for slot in self._slots}
        ids = "\n".join([*self._times, *file.times])  # one search is quicker than one for each id
        taken = [int(number) for number in re.findall(r"\d+$", ids, re.MULTILINE)]
        self._numbers = count(max(taken, default=0) + 1)

    def link(self, video: Path) -> None:
        """Link the recording, from the folder where the file will lie."""
        plain = video.absolute().as_posix()
        relative = link_from(self._file.path.parent, video)
        # ELAN does not undo the escapes of a URL.
        address = f"file:{plain}" if plain.startswith("//") else f"file:///{plain.removeprefix('/')}"
        link = {"MEDIA_URL": video.absolute().as_uri() if _NOT_XML.search(plain) else address}
        if not (Path(relative).is_absolute() or _NOT_XML.search(relative)):
            link["RELATIVE_MEDIA_URL"] = relative if relative.startswith("..") else f"./{relative}"
        medium = video_medium(self._root)
        if medium is None:
            kind = mimetypes.guess_type(video.name)[0] or "video/*"
            medium = Element("MEDIA_DESCRIPTOR", MIME_TYPE=kind)
            self._header.insert(len(self._header.findall("MEDIA_DESCRIPTOR")), medium)
        medium.attrib.pop("RELATIVE_MEDIA_URL", None)
        medium.attrib |= link

    def change(self, action: str, remove: Sequence[Event], add: Sequence[Event]) -> None:
        """An event that replaces one which it overlaps keeps that one's annotation, with whatever refers to it."""
        if not can_change(self._file, action):
            if remove or add:
                raise InputError(self._file.path, f"{action} takes its times from another tier. Change it in ELAN")
            return
        only_phases = (action, True) in self._roles and (action, False) not in self._roles
        event_tier = None if only_phases else self._tier((action, False))
        phase_tier = self._tier((action, True))
        unwritten = list(add)
        for event in remove:
            self._check_free(phase_tier, event)
            self._removed.update(self._during(phase_tier, event))
            if event_tier is not None:
                self._remove_or_hand_on(event_tier, phase_tier, event, unwritten)
        for event in unwritten:
            if event_tier is None:
                self._add_phases(phase_tier, event.phases or [("apex", event.start, event.end)], parent=None)
            else:
                mark = self._add(event_tier, event.start, event.end, mark_text(event))
                self._add_phases(phase_tier, event.phases, parent=mark)

    def delete_tiers(self, action: str) -> None:
        """They stay if someone has hung a tier of their own on them."""
        names = {tier for (own, _), tier in self._roles.items() if own == action}
        children = {tier.get("TIER_ID") for tier in self._root.findall("TIER") if tier.get("PARENT_REF") in names}
        if children <= names:
            self._root[:] = [element for element in self._root if element.get("TIER_ID") not in names]

    def set_checked(self, checked: Checked) -> None:
        """The annotations that still hold stay as they were typed."""
        tiers = [self._named_tier(name, of_phases=False) for name in self._file.checked_tiers or [CHECKED]]
        if checked == self._file.checked(self._actions):
            return
        wanted = dict.fromkeys(checked.pieces())
        for tier in tiers:
            starts, ends, annotations = self._in_order(tier)
            for start, end, annotation in zip(starts, ends, annotations, strict=True):
                named = actions_in(annotation[0].findtext("ANNOTATION_VALUE") or "", self._actions) or []
                actions = tuple(sorted(set(named) - {EVERY_ACTION}))
                piece = (start / 1000, end / 1000, actions)
                if piece in wanted:
                    del wanted[piece]
                else:
                    self._check_free(tier, Event(CHECKED, start / 1000, end / 1000))
                    self._removed.add(annotation)
        for first, last, actions in wanted:
            self._add(tiers[0], first, last, ", ".join(actions))

    def save(self, target: Path, notes: Mapping[str, Any]) -> None:
        _child(self._header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(next(self._numbers))
        _child(self._header, "PROPERTY", NAME=NOTES_PROPERTY).text = json.dumps(notes, separators=(",", ":"))
        for tier in self._sorted:
            tier[:] = [annotation for annotation in tier if annotation not in self._removed]
        used = {mark.get(slot) for mark in self._root.iter("ALIGNABLE_ANNOTATION") for slot in _SLOTS}
        self._slots[:] = [slot for slot in self._slots if slot.get("TIME_SLOT_ID") in used]
        places = {tag: place for place, tag in enumerate(_SCHEMA_ORDER)}
        self._root[:] = sorted(self._root, key=lambda element: places.get(element.tag, len(places)))
        indent(self._root, "\t")
        with replacing(target) as draft:
            draft.write_bytes(_DECLARATION + tostring(self._root, "unicode").encode("utf-8", "xmlcharrefreplace"))

    def _remove_or_hand_on(
        self, event_tier: Element, phase_tier: Element, event: Event, unwritten: list[Event]
    ) -> None:
        """The event's annotation goes to its heir, the first `unwritten` event that overlaps it and leaves the list."""
        annotations = self._during(event_tier, event)
        if not annotations:
            return
        heir = next((new for new in unwritten if new.start < event.end and new.end > event.start), None)
        if heir is None:
            self._check_free(event_tier, event)
            self._removed.add(annotations[0])
            return
        if heir.start > event.start or heir.end < event.end:
            self._check_free(event_tier, event, survives=True)
        unwritten.remove(heir)
        mark = annotations[0][0]
        self._move(event_tier, mark, heir)
        if mark_text(heir) != mark_text(event):
            remarks = side_and_intensity(mark.findtext("ANNOTATION_VALUE") or "").remarks
            parts = [mark_text(heir), *remarks]
            self._write(event_tier, mark, ", ".join(part for part in parts if part))
        self._add_phases(phase_tier, heir.phases, parent=mark)

    def _tier(self, role: Role) -> Element:
        action, of_phases = role
        name = self._roles.setdefault(role, tier_name(role))
        tier = self._named_tier(name, of_phases)
        if of_phases and name not in self._file.tiers:
            tier.set("PARENT_REF", self._roles[action, False])
        return tier

    def _named_tier(self, name: str, of_phases: bool) -> Element:
        tier = _child(self._root, "TIER", TIER_ID=name)
        if "LINGUISTIC_TYPE_REF" not in tier.attrib:
            kind = _child(self._root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="phases" if of_phases else "default-lt")
            kind.attrib.setdefault("TIME_ALIGNABLE", "true")
            tier.set("LINGUISTIC_TYPE_REF", kind.attrib["LINGUISTIC_TYPE_ID"])
            if of_phases:
                kind.attrib.setdefault("CONSTRAINTS", _WITHIN_PARENT)
                for stereotype in _CONSTRAINTS:
                    _child(self._root, "CONSTRAINT", STEREOTYPE=stereotype).attrib.setdefault("DESCRIPTION", stereotype)
        return tier

    def _in_order(self, tier: Element) -> _SortedTier:
        if tier not in self._sorted:
            spans = {}
            for annotation in tier:
                span = self._file.times.get(annotation[0].get("ANNOTATION_ID", ""))
                if span:
                    spans[annotation] = span
            annotations = sorted(spans, key=lambda annotation: spans[annotation])
            starts = [spans[annotation][0] for annotation in annotations]
            ends = [spans[annotation][1] for annotation in annotations]
            self._sorted[tier] = _SortedTier(starts, ends, annotations)
        return self._sorted[tier]

    def _during(self, tier: Element, event: Event) -> list[Element]:
        starts, ends, annotations = self._in_order(tier)
        first = bisect_right(ends, round(event.start * 1000))
        stop = bisect_left(starts, round(event.end * 1000))
        return annotations[first:stop]

    def _check_free(self, tier: Element, event: Event, survives: bool = False) -> None:
        """What people have hung on an annotation would be lost with it or, if it has times, be left outside it."""
        for name in self._file.dependants(tier.attrib["TIER_ID"], self._actions):
            goes_along = survives and self._file.constraint_of(name).startswith("Symbolic")
            if not goes_along and self._during(_child(self._root, "TIER", TIER_ID=name), event):
                raise InputError(
                    self._file.path,
                    f"the {event.action} at {event.start:.2f} s has notes on the tier {name!r}. Change it in ELAN",
                )

    def _add_phases(self, tier: Element, phases: Sequence[Phase], parent: Element | None) -> None:
        marks = [self._add(tier, start, end, name) for name, start, end in phases]
        if marks and parent is not None and self._file.type_of(tier).get("CONSTRAINTS") == _SUBDIVISION:
            # ELAN knows the parts of a subdivision by their sharing time slots with their parent and each other.
            turns = [mark.attrib[_START_SLOT] for mark in marks[1:]]
            slots = [parent.attrib[_START_SLOT], *turns, parent.attrib[_END_SLOT]]
            for mark, (start_slot, end_slot) in zip(marks, pairwise(slots), strict=True):
                mark.set(_START_SLOT, start_slot)
                mark.set(_END_SLOT, end_slot)

    def _add(self, tier: Element, start: float, end: float, text: str) -> Element:
        slots = {_START_SLOT: self._new_slot(start), _END_SLOT: self._new_slot(end)}
        annotation = SubElement(tier, "ANNOTATION")
        mark = SubElement(annotation, "ALIGNABLE_ANNOTATION", {"ANNOTATION_ID": f"a{next(self._numbers)}"} | slots)
        self._write(tier, mark, text)
        return mark

    def _move(self, tier: Element, mark: Element, to: Event) -> None:
        """Subdivisions of it that people have made stretch along."""
        children = [child for child in self._root.findall("TIER") if child.get("PARENT_REF") == tier.get("TIER_ID")]
        for slot, time in zip(_SLOTS, (to.start, to.end), strict=True):
            earlier = mark.attrib[slot]
            if self._times.get(earlier) == self._time_value(time):
                continue
            mark.set(slot, self._new_slot(time))
            for child in children:
                for part in child.iter("ALIGNABLE_ANNOTATION"):
                    if part.get(slot) == earlier:
                        part.set(slot, mark.attrib[slot])

    def _write(self, tier: Element, mark: Element, text: str) -> None:
        """ELAN shows the entry of a controlled vocabulary that an annotation refers to, whatever its text."""
        _child(mark, "ANNOTATION_VALUE").text = text
        mark.attrib.pop("CVE_REF", None)
        for vocabulary in self._vocabularies:
            if vocabulary.get("CV_ID") == self._file.type_of(tier).get("CONTROLLED_VOCABULARY_REF"):
                for entry in vocabulary.iter("CV_ENTRY_ML"):
                    if text in (value.text for value in entry.iter("CVE_VALUE")):
                        mark.set("CVE_REF", entry.attrib["CVE_ID"])

    def _new_slot(self, time: float) -> str:
        name = f"ts{next(self._numbers)}"
        value = self._time_value(time)
        self._times[name] = value
        SubElement(self._slots, "TIME_SLOT", TIME_SLOT_ID=name, TIME_VALUE=value)
        return name

    def _time_value(self, time: float) -> str:
        return str(max(0, round(time * 1000) - self._origin))


def _child(parent: Element, tag: str, **attributes: str) -> Element:
    """The first such child, which is made if there is none."""
    for child in parent.findall(tag):
        if attributes.items() <= child.attrib.items():
            return child
    return SubElement(parent, tag, attributes)
