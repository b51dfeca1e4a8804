"""Reading ELAN files, in which each action has a tier, a second one has its phases, and `checked` has checked time."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element

import numpy as np

from brow_lib.core.errors import InputError
from brow_lib.core.phases import PHASES
from brow_lib.io.xml_files import read_xml
from brow_lib.tool.checked import CHECKED, Checked, actions_in
from brow_lib.tool.events import Event, Phase, fill_phases, join_phases, side_and_intensity

Annotation = tuple[int, int, str]  # start and end in milliseconds, and text
Interval = tuple[float, float, str]  # the same in seconds
Tiers = dict[str, list[Annotation]]
Role = tuple[str, bool]  # a tier's action, and whether it holds that action's phases
NOTES_PROPERTY = "brow_lib"
_TIER_NAME = re.compile(r"(.*?)([ _-]?phases?)?", re.IGNORECASE | re.DOTALL)
_PARTICIPANT = re.compile(r"@\S*")  # ELAN's convention, as in AU1@P01
_PLAIN_AU = re.compile(r"^AU ?0*(?=\d)", re.IGNORECASE)
_ANY_AU = re.compile(r"AU[1-9]\d?")
_PHASE_NAMES = {phase: phase for phase in PHASES[1:]} | {"peak": "apex"}
# What stands before the path in file:./a.mp4, file:///C:/a.mp4 and file:///home/a.mp4.
_FILE_SCHEME = re.compile(r"^file:(/*(?=\.\.?/)|/+(?=[A-Za-z]:)|//(?=/))?")


class _TierName(NamedTuple):
    code: str
    of_phases: bool


@dataclass(frozen=True)
class ElanFile:
    path: Path
    tiers: Tiers
    media: list[Path]  # the places where the file says that its recording is
    notes: dict[str, Any]  # what we kept in it about the analysis; empty in anyone else's file
    root: Element
    times: dict[str, tuple[int, int]] = field(default_factory=dict)  # of each annotation, by its id

    def codes(self, known: Iterable[str]) -> list[str]:
        """The `known` actions, then the coder's own codes that the file lists, and any other AU that has a tier."""
        own_codes = [str(code) for code in self.notes.get("codes", ())]
        tier_codes = [_split_name(tier).code for tier in self.tiers]
        numbered = [code for code in tier_codes if _ANY_AU.fullmatch(code)]
        spellings: dict[str, str] = {}
        for code in (*known, *own_codes, *numbered):
            spellings.setdefault(code.casefold(), code)
        return list(spellings.values())

    @property
    def checked_tiers(self) -> list[str]:
        return [name for name in self.tiers if _role_of(name, [CHECKED]) == (CHECKED, False)]

    def checked(self, actions: Collection[str]) -> Checked:
        passages = []
        for tier in self.checked_tiers:
            for start, end, text in self.tiers[tier]:
                named = actions_in(text, actions)
                if named is None:
                    raise InputError(
                        self.path,
                        f"the checked time at {start / 1000:.2f} s says {text!r}. Name actions, as in 'AU1, AU2', or "
                        "leave it empty for all",
                    )
                passages += [(action, start / 1000, end / 1000) for action in named]
        return Checked.of_passages(passages)

    def roles(self, actions: Collection[str]) -> dict[Role, str]:
        """The tier that is read for each role. Among rivals only the exact name counts."""
        rivals: dict[Role, list[str]] = {}
        for name in self.tiers:
            if role := _role_of(name, actions):
                rivals.setdefault(role, []).append(name)
        chosen = {}
        for role, names in rivals.items():
            if len(names) == 1:
                chosen[role] = names[0]
            elif tier_name(role) in names:
                chosen[role] = tier_name(role)
        return chosen

    def unused_tiers(self, actions: Collection[str]) -> list[str]:
        used = [*self.roles(actions).values(), *self.checked_tiers]
        return [name for name, annotations in self.tiers.items() if annotations and name not in used]

    def events(self, actions: Collection[str]) -> list[Event]:
        """Every event, with phases that fill it. A file that leaves in doubt which tier to read is refused."""
        rivals = [name for name in self.unused_tiers(actions) if _role_of(name, actions)]
        if rivals:
            raise InputError(self.path, f"the tier {rivals[0]!r} marks the same action as another. Keep one")
        if not self.roles(actions):
            raise InputError(self.path, "it has no tier named after an action, like 'AU1' or, for phases, 'AU1 phases'")
        return [fill_phases(event) for event in self.as_marked(actions)]

    def as_marked(self, actions: Collection[str]) -> list[Event]:
        """Every event, with its phases as they stand in the file."""
        intervals = {role: self.intervals(tier) for role, tier in self.roles(actions).items()}
        events = []
        for action in actions:
            phases = self._phases_in(action, intervals.get((action, True), []))
            marks = intervals.get((action, False))
            if marks is None:
                events += join_phases(action, phases)
            else:
                events += _events_of(action, marks, phases)
        return events

    def intervals(self, tier: str) -> list[Interval]:
        return [(start / 1000, end / 1000, text.strip()) for start, end, text in self.tiers[tier]]

    def _phases_in(self, action: str, intervals: list[Interval]) -> list[Phase]:
        phases = []
        for start, end, typed in intervals:
            text = typed.lower()
            if text in _PHASE_NAMES:
                phases.append((_PHASE_NAMES[text], start, end))
            elif text != "neutral":
                raise InputError(
                    self.path, f"the {action} phase at {start:.2f} s is {text!r}; use onset, apex or offset"
                )
        return phases

    def dependants(self, tier: str, actions: Collection[str]) -> list[str]:
        """The tiers on which people have hung notes of their own on this one's annotations."""
        children = (child.attrib["TIER_ID"] for child in self.root.findall("TIER") if child.get("PARENT_REF") == tier)
        return [name for name in children if self.tiers[name] and _role_of(name, actions) is None]

    def constraint_of(self, tier: str) -> str:
        """ELAN's name for how the tier depends on its parent, or "" if it has none."""
        element = next(element for element in self.root.findall("TIER") if element.get("TIER_ID") == tier)
        return self.type_of(element).get("CONSTRAINTS", "")

    def type_of(self, tier: Element) -> Mapping[str, str]:
        kinds = {kind.get("LINGUISTIC_TYPE_ID"): kind.attrib for kind in self.root.findall("LINGUISTIC_TYPE")}
        return kinds.get(tier.get("LINGUISTIC_TYPE_REF"), {})


def tier_name(role: Role) -> str:
    action, of_phases = role
    return f"{action} phases" if of_phases else action


def read_elan(path: Path) -> ElanFile:
    if not path.is_file():
        raise InputError(path, "no such file")
    root = read_xml(path)
    for number, mark in enumerate(root.iter("ALIGNABLE_ANNOTATION")):
        mark.attrib.setdefault("ANNOTATION_ID", f"unnamed{number}")  # as in files that scripts have written
    try:
        times = _annotation_times(root)
        tiers = {tier.attrib["TIER_ID"]: _annotations_on(tier, times) for tier in root.findall("TIER")}
        notes = dict(json.loads(root.findtext(f"HEADER/PROPERTY[@NAME='{NOTES_PROPERTY}']") or "{}"))
    except (KeyError, ValueError, TypeError) as error:
        raise InputError(path, "a damaged ELAN file. Open it in ELAN and save it again") from error
    media = [path.parent / place for place in _linked_places(root)]
    return ElanFile(path, tiers, media, notes, root, times)


def video_medium(root: Element) -> Element | None:
    """The first linked medium that is not only sound. Linguists often put a WAV file first."""
    media = root.findall("HEADER/MEDIA_DESCRIPTOR")
    return next((medium for medium in media if not medium.get("MIME_TYPE", "").startswith("audio")), None)


def time_origin(root: Element) -> int:
    """Milliseconds of the recording that lie before the file's time 0."""
    medium = video_medium(root)
    return 0 if medium is None else int(medium.get("TIME_ORIGIN", 0))


def _events_of(action: str, marks: list[Interval], phases: list[Phase]) -> list[Event]:
    """An event for each mark, with the phases that overlap it."""
    phase_starts = [start for _, start, _ in phases]
    phase_ends = [end for _, _, end in phases]
    texts = {text for _, _, text in marks}  # thousands of marks share a few
    meanings = {text: side_and_intensity(text) for text in texts}
    events = []
    for start, end, text in marks:
        within = phases[bisect_right(phase_ends, start) : bisect_left(phase_starts, end)]
        meaning = meanings[text]
        events.append(Event(action, start, end, tuple(within), meaning.side, intensity=meaning.intensity))
    return events


def _annotations_on(tier: Element, times: Mapping[str, tuple[int, int]]) -> list[Annotation]:
    annotations = []
    for annotation in tier:
        for mark in annotation:
            start, end = times[mark.attrib["ANNOTATION_ID"]]
            annotations.append((start, end, mark.findtext("ANNOTATION_VALUE") or ""))
    return sorted(annotations)


def _linked_places(root: Element) -> list[str]:
    """ELAN writes a path after "file:" as it is, with its spaces and any #. Other programs escape those."""
    medium = video_medium(root)
    if medium is None:
        return []
    links = [medium.get("RELATIVE_MEDIA_URL"), medium.get("MEDIA_URL")]
    places = [_FILE_SCHEME.sub("", link) for link in links if link]
    unescaped = [unquote(place, errors="surrogateescape") for place in places]
    return list(dict.fromkeys(places + unescaped))


def _annotation_times(root: Element) -> dict[str, tuple[int, int]]:
    """In milliseconds of the recording, as ELAN shows them."""
    origin = time_origin(root)
    slots = {slot.attrib["TIME_SLOT_ID"]: slot.get("TIME_VALUE") for slot in root.iter("TIME_SLOT")}
    aligned = {slot: float(value) + origin for slot, value in slots.items() if value is not None}
    times: dict[str, tuple[int, int]] = {}
    referring: dict[str, list[list[Element]]] = {}  # by an annotation's id, those of each tier that refer to it
    for tier in sorted(root.findall("TIER"), key=lambda tier: "PARENT_REF" in tier.attrib):
        marks = list(tier.iter("ALIGNABLE_ANNOTATION"))
        bounds = [(mark.attrib["TIME_SLOT_REF1"], mark.attrib["TIME_SLOT_REF2"]) for mark in marks]
        if len(aligned) < len(slots):
            _space_unaligned(bounds, aligned)
        for mark, (first, last) in zip(marks, bounds, strict=True):
            times[mark.attrib["ANNOTATION_ID"]] = round(aligned[first]), round(aligned[last])
        by_parent: dict[str, list[Element]] = {}
        for mark in tier.iter("REF_ANNOTATION"):
            by_parent.setdefault(mark.attrib["ANNOTATION_REF"], []).append(mark)
        for parent, children in by_parent.items():
            referring.setdefault(parent, []).append(children)
    while timed_parents := referring.keys() & times.keys():  # a child that gets its time may be a parent in turn
        for parent in timed_parents:
            for children in referring.pop(parent):
                times |= _share_out(times[parent], children)
    return times


def _space_unaligned(bounds: list[tuple[str, str]], times: dict[str, float]) -> None:
    """A boundary that was never aligned has no time. Like ELAN, we space those evenly between their neighbours."""
    following = dict(bounds)
    chains = [[first, last] for first, last in bounds if first in times and last not in times]
    for chain in chains:
        while chain[-1] not in times and len(chain) <= len(bounds):
            chain.append(following[chain[-1]])
        spaced = np.linspace(times[chain[0]], times[chain[-1]], len(chain))
        times.update(zip(chain, spaced, strict=True))


def _share_out(span: tuple[int, int], children: list[Element]) -> dict[str, tuple[int, int]]:
    """Annotations that only refer to a parent divide its time evenly, each after the one that it names."""
    after = {child.get("PREVIOUS_ANNOTATION"): child.attrib["ANNOTATION_ID"] for child in children}
    boundaries = np.linspace(*span, len(children) + 1).round().astype(int).tolist()
    times = {}
    previous = None
    for bounds in pairwise(boundaries):
        child_id = after[previous]
        times[child_id] = bounds
        previous = child_id
    return times


def _split_name(tier: str) -> _TierName:
    """A tier's name without its participant, and whether it ends in "phases"."""
    parts = _TIER_NAME.fullmatch(_PARTICIPANT.sub("", tier).strip())
    assert parts
    return _TierName(code=_PLAIN_AU.sub("AU", parts[1]), of_phases=bool(parts[2]))


def _role_of(tier: str, actions: Collection[str]) -> Role | None:
    name = _split_name(tier)
    for action in actions:
        if action.casefold() == name.code.casefold():
            return action, name.of_phases
    return None
