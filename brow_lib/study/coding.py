"""Reading and changing a face's marks one edit at a time, in the same ELAN file that a coder can open in ELAN."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.events import PHASES, Event, fill_phases
from brow_lib.io.elan import blank_elan, read_elan
from brow_lib.io.files import present_digest, write_json
from brow_lib.io.tables import write_table
from brow_lib.study.corrections import ConflictError, Corrections, read_journal
from brow_lib.study.records import CODERS, Face
from brow_lib.study.scores import Scores
from brow_lib.study.store import Study


def read_marks(study: Study, face: Face, coder: str | None = None, scores: Scores | None = None) -> Corrections:
    """The study's marks of a face or, with a `coder`'s name, that coder's own, which start empty.

    The result has `marks` and `rejected`, in the results' seconds. `scores` are the face's, if they are at hand.
    """
    check_coder(coder)
    name, version = face.elan_of(coder), version_of(study, face, coder)
    file = blank_elan(study.home / name) if study.folder.may_replace(name) else read_elan(study.home / name)
    corrections = Corrections(file, face, scores or study.scores(face), coder)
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
    coder: str | None = None,
    scores: Scores | None = None,
) -> Corrections:
    """Save one edit at once. The tables follow at `Study.refresh`, or `write_coder_tables`.

    To accept a mark, remove it and add it with another origin than "automatic"; to undo an edit, swap the two lists.
    Changes made elsewhere to other marks are kept.

    Raises
    ------
    ConflictError
        If a mark to remove is no longer as given, or one to add overlaps another of its action. Nothing is saved.
    """
    target = study.home / face.elan_of(coder)
    with study.folder.lock("files"):
        corrections = read_marks(study, face, coder, scores)
        if is_first_edit := not corrections.file.tiers:
            corrections.journal.unlink(missing_ok=True)
        edit = {
            "remove": [corrections.to_file(mark) for mark in remove],
            "add": [corrections.to_file(_checked(mark)) for mark in add],
        }
        corrections.coding = corrections.coding.edited(**edit)
        corrections.revision += 1
        corrections.save(draft := study.folder.records / ".edited.eaf", face.video() if is_first_edit else None)
        target.parent.mkdir(parents=True, exist_ok=True)
        if version_of(study, face, coder) != corrections.version:
            raise ConflictError(f"{target.name} has just been saved in ELAN")
        corrections.version = present_digest(draft)
        draft.replace(target)
        entry = {key: [mark.to_json() for mark in marks] for key, marks in edit.items()}
        write_json(
            corrections.journal, [*read_journal(corrections.journal), entry | {"revision": corrections.revision}]
        )
    return corrections


def write_coder_tables(study: Study, coder: str) -> Path:
    """Give a coder's folder the tables that `brow agree` reads, for the faces that they have begun."""
    coded = [face for face in study.faces if version_of(study, face, coder)]
    events = [
        (*face.id, mark.action, mark.side, mark.start, mark.end)
        for face in coded
        for mark in read_marks(study, face, coder).marks
    ]
    rows = [results.row for face in coded if (results := study.results(face))]
    columns = ["recording", "face", "path", "status", "duration"]
    with study.folder.staging("tables") as stage:
        home = stage / CODERS / coder
        write_table(pd.DataFrame(events, columns=[*columns[:2], "action", "side", "start", "end"]), home / "events.csv")
        write_table(pd.DataFrame(rows, columns=columns), home / "recordings.csv")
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


def _checked(mark: Event) -> Event:
    if mark.action not in ACTIONS or mark.side not in (None, "both", "left", "right"):
        raise BrowError(f"there is no action {mark.action!r} with the side {mark.side!r}")
    if any(name not in PHASES[1:] for name, _, _ in mark.phases):
        raise BrowError("a phase is an onset, an apex or an offset")
    return fill_phases(mark)
