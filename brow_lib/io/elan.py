"""ELAN files: a tier for each action and one for its phases, written for correction and read back."""

import hashlib
import json
import mimetypes
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname
from xml.etree.ElementTree import Element, ParseError

import numpy as np
import pandas as pd
import pympi
from defusedxml import DefusedXmlException, ElementTree

from brow_lib.core import limits
from brow_lib.core.errors import InputError
from brow_lib.core.events import PHASES, Event, join_phases
from brow_lib.io.files import replacing

Annotation = tuple[int, int, str]  # start and end in milliseconds, and text
Tiers = dict[str, list[Annotation]]
_PROPERTY = "brow_lib"
_TIER_NAME = re.compile(r"(.*?)([ _-]?phases?)?", re.IGNORECASE | re.DOTALL)
_PLAIN_AU = re.compile(r"^AU ?0*", re.IGNORECASE)
_PHASE_NAMES = {phase: phase for phase in PHASES[1:]} | {"peak": "apex"}


@dataclass(frozen=True)
class ElanFile:
    path: Path
    tiers: Tiers
    media: list[Path]  # the places where the file says that its recording is
    notes: dict[str, Any]  # what `write_elan` kept about the analysis; empty in anyone else's file

    @property
    def is_edited(self) -> bool:
        """Whether anyone has changed anything since it was written, or it was never ours."""
        return self.notes.get("annotations") != _digest(self.tiers)

    def is_corrected(self, actions: Collection[str]) -> bool:
        """Whether the actions' own tiers have changed."""
        ours = {name: annotations for name, annotations in self.tiers.items() if _tier_of(name, actions)}
        return bool(ours) and self.notes.get("annotations") != _digest(ours)

    def events(self, actions: Collection[str]) -> list[Event]:
        spans: dict[tuple[str, bool], list[tuple[float, float, str]]] = {}
        for name, annotations in self.tiers.items():
            if tier := _tier_of(name, actions):
                seconds = [(start / 1000, end / 1000, text.strip().lower()) for start, end, text in annotations]
                spans[tier] = seconds
        if not spans:
            raise InputError(self.path, f"it has no tier named {', '.join(actions)} or, for phases, like 'AU1 phases'")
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
        return [
            Event(
                action,
                start,
                end,
                [
                    (name, max(first, start), min(last, end))
                    for name, first, last in phases
                    if first < end and last > start
                ],
                text if text in ("left", "right", "both") else None,
            )
            for start, end, text in whole
        ]


def write_elan(
    path: Path,
    actions: Collection[str],
    events: pd.DataFrame,
    segments: pd.DataFrame,
    video: Path | None,
    notes: Mapping[str, Any],
    home: Path,
) -> None:
    """`home` is the folder where the file will lie, from which its link to the video is worked out."""
    document = pympi.Eaf(author="brow_lib")
    document.remove_tier("default")
    document.add_linguistic_type("phases", constraints="Included_In")
    tiers: Tiers = {}
    for action in actions:
        document.add_tier(action)
        document.add_tier(f"{action} phases", ling="phases", parent=action)
        for name, rows, text in ((action, events, "side"), (f"{action} phases", segments, "phase")):
            tiers[name] = _annotations(rows[rows["action"] == action], text)
            for annotation in tiers[name]:
                document.add_annotation(name, *annotation)
    if video is not None:
        relative = Path(os.path.relpath(video.absolute(), home)).as_posix()
        kind = mimetypes.guess_type(video.name)[0] or "video/*"
        document.add_linked_file(
            video.absolute().as_uri(), relative if relative.startswith("..") else f"./{relative}", kind
        )
    document.add_property(_PROPERTY, json.dumps({**notes, "annotations": _digest(tiers)}))
    with replacing(path) as draft:
        document.to_file(str(draft))


def read_elan(path: Path) -> ElanFile:
    if not path.is_file():
        raise InputError(path, "no such file")
    root = read_xml(path)
    media = root.findall("HEADER/MEDIA_DESCRIPTOR")
    try:
        origin = int(media[0].get("TIME_ORIGIN", 0)) if media else 0
        slots = {slot.attrib["TIME_SLOT_ID"]: slot.get("TIME_VALUE") for slot in root.iter("TIME_SLOT")}
        tiers = {tier.attrib["TIER_ID"]: _read_tier(tier, slots, origin) for tier in root.iter("TIER")}
        notes = json.loads(root.findtext(f"HEADER/PROPERTY[@NAME='{_PROPERTY}']") or "{}")
    except (KeyError, ValueError) as error:
        raise InputError(path, "a damaged ELAN file. Open it in ELAN and save it again") from error
    links = [link for medium in media[:1] for name in ("RELATIVE_MEDIA_URL", "MEDIA_URL") if (link := medium.get(name))]
    places = [url2pathname(urlsplit(link).path) if link.startswith("file:") else link for link in links]
    return ElanFile(path, tiers, [path.parent / place for place in places], notes)


def read_xml(path: Path) -> Element:
    limits.check_size(path, path.stat().st_size, limits.XML_BYTES)
    try:
        return ElementTree.parse(path).getroot()
    except DefusedXmlException as error:
        raise InputError(path, "it declares XML entities, which are never expanded. Save it without them") from error
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(path, f"not readable as XML ({error}). Save it again") from error


def _tier_of(name: str, actions: Collection[str]) -> tuple[str, bool] | None:
    """The action that a tier's name gives, and whether it holds that action's phases."""
    parts = _TIER_NAME.fullmatch(name.strip())
    assert parts
    code = _PLAIN_AU.sub("AU", parts[1]).casefold()
    return next(((action, bool(parts[2])) for action in actions if action.casefold() == code), None)


def _annotations(rows: pd.DataFrame, text: str) -> list[Annotation]:
    """In whole milliseconds, and never overlapping, as ELAN requires."""
    annotations, free = [], 0
    for start, end, value in rows.sort_values("start")[["start", "end", text]].itertuples(index=False):
        if (last := round(end * 1000)) > (first := max(round(start * 1000), free)):
            annotations.append((first, last, value))
            free = last
    return annotations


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


def _digest(tiers: Tiers) -> str:
    return hashlib.sha256(json.dumps(tiers, sort_keys=True).encode()).hexdigest()
