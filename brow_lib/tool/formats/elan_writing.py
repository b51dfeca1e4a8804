"""Writing ELAN files. One that exists is edited in place, so that all else that people put in it stays."""

import json
import mimetypes
import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from itertools import count, pairwise
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from brow_lib.core.errors import InputError
from brow_lib.io.files import link_from, replacing
from brow_lib.tool.checked import CHECKED, EVERY_ACTION, Checked, actions_in
from brow_lib.tool.events import Event, Phase, mark_text, side_and_intensity
from brow_lib.tool.formats.elan import NOTES_PROPERTY, ElanFile, Role, tier_name, time_origin, video_medium

_SCHEMA_ORDER = ("LICENSE", "HEADER", "TIME_ORDER", "TIER", "LINGUISTIC_TYPE", "LOCALE", "LANGUAGE", "CONSTRAINT")
_TIER_TYPES = {False: {"LINGUISTIC_TYPE_ID": "default-lt"}, True: {"LINGUISTIC_TYPE_ID": "phases"}}
_WITHIN_PARENT, _SUBDIVISION = "Included_In", "Time_Subdivision"
_CONSTRAINTS = (_SUBDIVISION, "Symbolic_Subdivision", "Symbolic_Association", _WITHIN_PARENT)  # ELAN's four
_DECLARATION = b"<?xml version='1.0' encoding='UTF-8'?>\n"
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


def can_change(file: ElanFile, action: str) -> bool:
    """Marks that take their times from a tier of someone's own can only be changed in ELAN."""
    constraints = [file.constraint_of(tier) for _, tier in sorted(file.roles([action]).items())]
    return not any(constraints[:1]) and not any(constraint.startswith("Symbolic") for constraint in constraints)


class ElanDraft:
    """Changes to an ELAN file, in seconds on its own clock. The `file` must not be used for a second draft."""

    def __init__(self, file: ElanFile, actions: Collection[str]) -> None:
        self._file, self._root, self._actions, self._roles = file, file.root, actions, file.roles(actions)
        self._sorted: dict[Element, tuple[list[int], list[int], list[Element]]] = {}
        self._vocabularies = self._root.findall("CONTROLLED_VOCABULARY")
        self._removed: set[Element] = set()
        self._origin = time_origin(self._root)
        self._header, self._slots = _child(self._root, "HEADER"), _child(self._root, "TIME_ORDER")
        self._times = {slot.get("TIME_SLOT_ID", ""): slot.get("TIME_VALUE") for slot in self._slots}
        taken = re.findall(r"\d+$", "\n".join([*self._times, *file.times]), re.MULTILINE)
        self._numbers = count(max(map(int, taken), default=0) + 1)

    def link(self, video: Path) -> None:
        """Link the recording, from the folder where the file will lie."""
        plain, relative = video.absolute().as_posix(), link_from(self._file.path.parent, video)
        # ELAN does not undo the escapes of a URL.
        address = f"file:{plain}" if plain.startswith("//") else f"file:///{plain.removeprefix('/')}"
        link = {"MEDIA_URL": video.absolute().as_uri() if _NOT_XML.search(plain) else address}
        if not (Path(relative).is_absolute() or _NOT_XML.search(relative)):
            link["RELATIVE_MEDIA_URL"] = relative if relative.startswith("..") else f"./{relative}"
        if (medium := video_medium(self._root)) is None:
            kind = mimetypes.guess_type(video.name)[0] or "video/*"
            self._header.insert(
                len(self._header.findall("MEDIA_DESCRIPTOR")), medium := Element("MEDIA_DESCRIPTOR", MIME_TYPE=kind)
            )
        medium.attrib.pop("RELATIVE_MEDIA_URL", None)
        medium.attrib |= link

    def change(self, action: str, remove: Sequence[Event], add: Sequence[Event]) -> None:
        """An event that replaces one which it overlaps keeps that one's annotation, with whatever refers to it."""
        if not can_change(self._file, action):
            if remove or add:
                raise InputError(self._file.path, f"{action} takes its times from another tier. Change it in ELAN")
            return
        only_phases = (action, True) in self._roles and (action, False) not in self._roles
        whole = None if only_phases else self._tier((action, False))
        phases, add = self._tier((action, True)), list(add)
        for event in remove:
            self._check_free(phases, event)
            self._removed.update(self._during(phases, event))
            for annotation in self._during(whole, event)[:1] if whole is not None else []:
                assert whole is not None
                heir = next((new for new in add if new.start < event.end and new.end > event.start), None)
                if heir is None or heir.start > event.start or heir.end < event.end:
                    self._check_free(whole, event, survives=heir is not None)
                if heir is None:
                    self._removed.add(annotation)
                    continue
                add.remove(heir)
                self._move(whole, annotation[0], heir)
                if mark_text(heir) != mark_text(event):
                    remarks = side_and_intensity(annotation[0].findtext("ANNOTATION_VALUE") or "")[2]
                    self._write(whole, annotation[0], ", ".join(filter(None, [mark_text(heir), *remarks])))
                self._add_phases(phases, heir.phases, annotation[0])
        for event in add:
            parent = None if whole is None else self._add(whole, event.start, event.end, mark_text(event))
            self._add_phases(phases, event.phases or [("apex", event.start, event.end)] * only_phases, parent)

    def set_checked(self, checked: Checked) -> None:
        """The annotations that still hold stay as they were typed."""
        tiers = [self._named_tier(name, of_phases=False) for name in self._file.checked_tiers or [CHECKED]]
        if checked == self._file.checked(self._actions):
            return
        wanted = dict.fromkeys(checked.pieces())
        for tier in tiers:
            for start, end, annotation in zip(*self._in_order(tier), strict=True):
                named = actions_in(annotation[0].findtext("ANNOTATION_VALUE") or "", self._actions) or []
                if (piece := (start / 1000, end / 1000, tuple(sorted({*named} - {EVERY_ACTION})))) in wanted:
                    del wanted[piece]
                else:
                    self._check_free(tier, Event(CHECKED, *piece[:2]))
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

    def _tier(self, role: Role) -> Element:
        action, of_phases = role
        tier = self._named_tier(self._roles.setdefault(role, tier_name(role)), of_phases)
        if of_phases and self._roles[role] not in self._file.tiers:
            tier.set("PARENT_REF", self._roles[action, False])
        return tier

    def _named_tier(self, name: str, of_phases: bool) -> Element:
        tier = _child(self._root, "TIER", TIER_ID=name)
        if "LINGUISTIC_TYPE_REF" not in tier.attrib:
            kind = _child(self._root, "LINGUISTIC_TYPE", **_TIER_TYPES[of_phases])
            kind.attrib.setdefault("TIME_ALIGNABLE", "true")
            tier.set("LINGUISTIC_TYPE_REF", kind.attrib["LINGUISTIC_TYPE_ID"])
            if of_phases:
                kind.attrib.setdefault("CONSTRAINTS", _WITHIN_PARENT)
                for stereotype in _CONSTRAINTS:
                    _child(self._root, "CONSTRAINT", STEREOTYPE=stereotype).attrib.setdefault("DESCRIPTION", stereotype)
        return tier

    def _in_order(self, tier: Element) -> tuple[list[int], list[int], list[Element]]:
        """The starts and ends of the annotations that the file had, and those annotations."""
        if tier not in self._sorted:
            times = {each: span for each in tier if (span := self._file.times.get(each[0].get("ANNOTATION_ID", "")))}
            annotations = sorted(times, key=times.__getitem__)
            self._sorted[tier] = [times[a][0] for a in annotations], [times[a][1] for a in annotations], annotations
        return self._sorted[tier]

    def _during(self, tier: Element, event: Event) -> list[Element]:
        starts, ends, annotations = self._in_order(tier)
        return annotations[bisect_right(ends, round(event.start * 1000)) : bisect_left(starts, round(event.end * 1000))]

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
            slots = [
                parent.attrib[_SLOTS[0]],
                *(mark.attrib[_SLOTS[0]] for mark in marks[1:]),
                parent.attrib[_SLOTS[1]],
            ]
            for mark, bounds in zip(marks, pairwise(slots), strict=True):
                mark.attrib |= dict(zip(_SLOTS, bounds, strict=True))

    def _add(self, tier: Element, start: float, end: float, text: str) -> Element:
        slots = dict(zip(_SLOTS, map(self._new_slot, (start, end)), strict=True))
        annotation = SubElement(tier, "ANNOTATION")
        mark = SubElement(annotation, "ALIGNABLE_ANNOTATION", {"ANNOTATION_ID": f"a{next(self._numbers)}"} | slots)
        self._write(tier, mark, text)
        return mark

    def _move(self, tier: Element, mark: Element, to: Event) -> None:
        """Subdivisions of it that people have made stretch along."""
        children = [child for child in self._root.findall("TIER") if child.get("PARENT_REF") == tier.get("TIER_ID")]
        for slot, time in zip(_SLOTS, (to.start, to.end), strict=True):
            if self._times.get(earlier := mark.attrib[slot]) != self._time_value(time):
                mark.set(slot, self._new_slot(time))
                for part in (part for child in children for part in child.iter("ALIGNABLE_ANNOTATION")):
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
        self._times[name] = value = self._time_value(time)
        SubElement(self._slots, "TIME_SLOT", TIME_SLOT_ID=name, TIME_VALUE=value)
        return name

    def _time_value(self, time: float) -> str:
        return str(max(0, round(time * 1000) - self._origin))


def _child(parent: Element, tag: str, **attributes: str) -> Element:
    """The first such child, which is made if there is none."""
    found = (child for child in parent.findall(tag) if attributes.items() <= child.attrib.items())
    existing = next(found, None)
    return SubElement(parent, tag, attributes) if existing is None else existing
