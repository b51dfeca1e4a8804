"""Reading and changing a face's marks one edit at a time, in the same ELAN file that a coder can open in ELAN."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import uuid4

import pandas as pd

from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.phases import PHASES
from brow_lib.io.files import present_digest, write_json
from brow_lib.io.tables import write_table
from brow_lib.tool.checked import Passage, own_code
from brow_lib.tool.events import Event, fill_phases
from brow_lib.tool.study.coding import ConflictError, Edit
from brow_lib.tool.study.corrections import Corrections
from brow_lib.tool.study.records import CODERS, Face
from brow_lib.tool.study.scores import Scores
from brow_lib.tool.study.store import Study
from brow_lib.tool.study.summary import FACE
from brow_lib.tool.study.tables import COLUMNS
from brow_lib.tool.study.versions import Versions


def read_marks(study: Study, face: Face, coder: str | None = None, scores: Scores | None = None) -> Corrections:
    """The study's marks of a face or, with a `coder`'s name, that coder's own, which start empty.

    The result has `marks`, `rejected` and `checked`, in the results' seconds. `scores` are the face's, if at hand.
    """
    check_coder(coder)
    version = version_of(study, face, coder)
    corrections = Corrections(study.elan_file(face, coder), face, scores or study.scores(face), coder)
    corrections.version = version
    return corrections


def version_of(study: Study, face: Face, coder: str | None = None) -> str:
    """Changes whenever the marks do, so that a page can notice a change made in ELAN, in another tab or by a run."""
    return present_digest(study.home / face.elan_of(coder))


def change_marks(
    study: Study,
    face: Face,
    remove: Sequence[Event] = (),
    add: Sequence[Event] = (),
    uncheck: Sequence[Passage] = (),
    check: Sequence[Passage] = (),
    *,
    coder: str | None = None,
    scores: Scores | None = None,
) -> Corrections:
    """Save one edit at once. The tables follow at `Study.refresh`, or `write_coder_tables`.

    To accept a mark, remove it and add it with the origin "accepted"; to undo an edit, swap the two lists.
    `check` says that these passages have been looked through, and `uncheck` takes that back.
    Changes made elsewhere to other marks are kept.

    Raises
    ------
    ConflictError
        If a mark to remove is no longer as given, or one to add overlaps another of its action. Nothing is saved.
    """
    target = study.home / face.elan_of(coder)
    with study.folder.lock("files"):
        corrections = read_marks(study, face, coder, scores)
        versions = Versions(study.home, face.elan_of(coder))
        is_first_edit = not corrections.file.tiers
        add = [_valid(mark, corrections.codes) for mark in add]
        check = [(action and own_code(action, corrections.codes), start, end) for action, start, end in check]
        edit = corrections.edit_to_file(Edit(remove, add, uncheck, check))
        journal = [] if is_first_edit else corrections.own_journal()
        is_reviewed = versions.is_reviewed()
        entry: dict[str, Any] = {
            "revision": corrections.revision + 1,
            "id": uuid4().hex,
            "after": corrections.last_edit,
            "new_codes": corrections.new_codes(edit),
            # Whether nobody but the review has saved the file, so that it holds nothing besides what these edits made.
            "is_ours": is_first_edit or bool(journal and journal[-1].get("is_ours") and is_reviewed),
        }
        corrections.apply(edit)
        corrections.revision = entry["revision"]
        corrections.last_edit = entry["id"]
        journal.append(edit.to_json() | entry)
        if is_reviewed:
            for code in _codes_taken_back(journal, corrections):
                corrections.forget(code)

        draft = study.folder.records / ".edited.eaf"
        corrections.save(draft, face.video() if is_first_edit else None)
        if not is_first_edit:
            versions.keep()
        if version_of(study, face, coder) != corrections.version:
            raise ConflictError(f"{target.name} has just been saved in ELAN")
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(target)
        write_json(corrections.journal, journal)
        versions.keep(is_reviewed=True)
        if entry["is_ours"] and not corrections.coding.is_corrected:  # all was undone
            target.unlink()
            versions.note_gone()
        corrections.version = version_of(study, face, coder)
    return corrections


def _codes_taken_back(journal: Sequence[dict[str, Any]], corrections: Corrections) -> list[str]:
    """Those that these edits invented, and for which they have left neither a mark nor checked time."""
    invented = {code for entry in journal for code in entry.get("new_codes", ())}
    removed = {Event.from_json(mark).action for mark in journal[-1]["remove"]}
    marked = {mark.action for mark in corrections.coding.marks}
    return [code for code in sorted(invented & removed - marked) if not corrections.coding.checked.of(code)]


def write_coder_tables(study: Study, coder: str) -> Path:
    """Give a coder's folder the tables of their marks, their checked time, and the faces that have any of that."""
    begun = {face: read_marks(study, face, coder) for face in study.faces if version_of(study, face, coder)}
    events = [
        (*face.id, mark.action, mark.side, mark.start, mark.end, mark.intensity)
        for face, work in begun.items()
        for mark in work.marks
    ]
    checked = [(*face.id, *passage) for face, work in begun.items() for passage in work.checked.passages]
    rows = [results.row for face, work in begun.items() if work.checked and (results := study.results(face))]
    tables = {
        "events": pd.DataFrame(events, columns=[*FACE, "action", "side", "start", "end", "intensity"]),
        "checked": pd.DataFrame(checked, columns=COLUMNS["checked"]),
        "recordings": pd.DataFrame(rows, columns=[*FACE, "path", "status", "duration"]),
    }
    with study.folder.staging("tables") as stage:
        for name, table in tables.items():
            write_table(table, stage / CODERS / coder / f"{name}.csv")
        study.folder.publish(stage, "")
    return study.home / CODERS / coder


def write_all_coder_tables(study: Study) -> None:
    """After recordings have changed or gone. A coder's file that cannot be read leaves their tables as they were."""
    for coder in {name.split("/")[1] for name in study.folder.names if name.startswith(f"{CODERS}/")}:
        try:
            write_coder_tables(study, coder)
        except InputError as error:
            study.folder.left.append(f"the tables of {CODERS}/{coder} are not up to date: {error}")


def check_coder(coder: str | None) -> None:
    if coder is not None and not re.fullmatch(r"\w([\w .-]{0,60}\w)?", coder):
        raise BrowError(f"a coder's name is made of letters, digits, spaces, dots and hyphens, unlike {coder!r}")


def _valid(mark: Event, codes: Sequence[str]) -> Event:
    if mark.side not in (None, "both", "left", "right") or mark.intensity not in (None, 1, 2, 3, 4, 5):
        raise BrowError("a side is left, right or both, and an intensity is a whole number from 1 to 5")
    if any(name not in PHASES[1:] for name, _, _ in mark.phases):
        raise BrowError("a phase is an onset, an apex or an offset")
    return fill_phases(replace(mark, action=own_code(mark.action, codes)))
