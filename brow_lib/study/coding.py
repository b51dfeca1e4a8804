"""Reading and changing a face's marks one edit at a time, in the same ELAN file that a coder can open in ELAN."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.events import PHASES, fill_phases
from brow_lib.io.elan import blank_elan, read_elan
from brow_lib.io.files import present_digest
from brow_lib.io.outputs import write_json
from brow_lib.io.tables import write_table
from brow_lib.study.corrections import Corrections, journal_of, read_journal
from brow_lib.study.entries import Entry
from brow_lib.study.marks import ConflictError, Mark
from brow_lib.study.publishing import video_of
from brow_lib.study.study import Study
from brow_lib.study.tables import row_of

CODERS = "coders"  # the folder that has one for each further coder


@dataclass(frozen=True)
class Marks:
    """A face's marks as they now are, in the results' seconds."""

    marks: list[Mark]  # in order of time; the origin of one that nobody has checked is "automatic"
    rejected: list[Mark]  # automatic events that the coder has deleted
    actions: list[str]  # those that have a tier
    version: str  # changes whenever the file does
    remarks: list[str]  # such as tiers that are not used


def read_marks(study: Study, entry: Entry, coder: str | None = None) -> Marks:
    """The study's marks of a face or, with a `coder`'s name, that coder's own, which start empty."""
    version = version_of(study, entry, coder)
    return _marks(_open(study, entry, coder), version)


def version_of(study: Study, entry: Entry, coder: str | None = None) -> str:
    """Cheap to ask for, so that a page can notice a change made in ELAN, in another tab or by a run."""
    return present_digest(study.home / _elan_of(entry, coder))


def change_marks(
    study: Study, entry: Entry, remove: Sequence[Mark] = (), add: Sequence[Mark] = (), coder: str | None = None
) -> Marks:
    """Save one edit at once. The tables follow at `Study.refresh`, or `write_coder_tables`.

    To accept a mark, remove it and add it with another origin than "automatic"; to undo an edit, swap the two lists.
    Changes made elsewhere to other marks are kept.

    Raises
    ------
    ConflictError
        If a mark to remove is no longer as given, or one to add overlaps another of its action. Nothing is saved.
    """
    name = _elan_of(entry, coder)
    with study.folder.lock("files"):
        version = version_of(study, entry, coder)
        if not study.is_changed(name, entry.content):
            journal_of(study.home, name).unlink(missing_ok=True)
        corrections = _open(study, entry, coder)
        edit = {
            "remove": [corrections.to_file(mark) for mark in remove],
            "add": [corrections.to_file(_checked(mark)) for mark in add],
        }
        corrections.coding = corrections.coding.edited(**edit)
        corrections.revision += 1
        draft = study.folder.records / "edited.eaf"
        corrections.save(draft, None if corrections.file.tiers else video_of(entry, study.home))
        (study.home / name).parent.mkdir(parents=True, exist_ok=True)
        saved = present_digest(draft)
        if version_of(study, entry, coder) != version:
            raise ConflictError(f"{name} has just been saved in ELAN")
        draft.replace(study.home / name)
        record = {key: [mark.to_json() for mark in marks] for key, marks in edit.items()}
        write_json(
            corrections.journal, [*read_journal(corrections.journal), record | {"revision": corrections.revision}]
        )
    return _marks(corrections, saved)


def write_coder_tables(study: Study, coder: str) -> Path:
    """Give a coder's folder the tables that `brow agree` reads, for the faces that they have begun."""
    coded = [entry for entry in study.entries if entry.result and version_of(study, entry, coder)]
    events = [
        (*entry.id, mark.action, mark.side, mark.start, mark.end)
        for entry in coded
        for mark in read_marks(study, entry, coder).marks
    ]
    columns = ["recording", "face", "path", "status", "duration"]
    with study.folder.staging("tables") as stage:
        home = stage / CODERS / coder
        write_table(pd.DataFrame(events, columns=[*columns[:2], "action", "side", "start", "end"]), home / "events.csv")
        write_table(
            pd.DataFrame([row_of(*own) for own in study.results(coded)], columns=columns), home / "recordings.csv"
        )
        study.folder.publish(stage, f"coder {coder}")
    return study.home / CODERS / coder


def _elan_of(entry: Entry, coder: str | None) -> str:
    if coder is None:
        return entry.elan
    if not re.fullmatch(r"\w([\w .-]{0,60}\w)?", coder):
        raise BrowError(f"a coder's name is made of letters, digits, spaces, dots and hyphens, unlike {coder!r}")
    return f"{CODERS}/{coder}/{entry.stem}.eaf"


def _open(study: Study, entry: Entry, coder: str | None) -> Corrections:
    name, offer = _elan_of(entry, coder), study.findings(entry).offer
    if not offer.actions:
        raise InputError(entry.path, "its results are an earlier release's. Analyse it again first")
    path = study.home / name
    file = read_elan(path) if study.is_changed(name, entry.content) else blank_elan(path)
    if file.notes.get("content", entry.content) != entry.content:
        raise InputError(path, "it marks another recording. Move it away")
    return Corrections(file, entry, offer if coder is None else replace(offer, marks=()), study.home)


def _checked(mark: Mark) -> Mark:
    if mark.action not in ACTIONS or mark.side not in (None, "both", "left", "right"):
        raise BrowError(f"there is no action {mark.action!r} with the side {mark.side!r}")
    if any(name not in PHASES[1:] for name, _, _ in mark.phases):
        raise BrowError("a phase is an onset, an apex or an offset")
    return replace(mark, phases=tuple(fill_phases(mark.event).phases))


def _marks(corrections: Corrections, version: str) -> Marks:
    coding = corrections.coding
    actions = [action for action in ACTIONS if action in coding.open]
    marks, rejected = corrections.from_file(coding.marks), corrections.from_file(coding.rejected)
    return Marks(marks, rejected, actions, version, corrections.remarks)
