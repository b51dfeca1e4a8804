"""What a person decides on seeing a recording: to follow another of its faces, or to exclude it.

Each is a change to the recording's stored row, and takes the same pass as a run of `analyze`. The caller holds the
run's lock, and has read the record under it.
"""

from dataclasses import replace

from brow_lib.core.errors import InputError
from brow_lib.tool.choices import EVERYONE
from brow_lib.tool.study.editing import write_all_coder_tables
from brow_lib.tool.study.pipeline import program_digest
from brow_lib.tool.study.records import Face, Record, Wish
from brow_lib.tool.study.rows import Change, Plan
from brow_lib.tool.study.run import Run, RunEach
from brow_lib.tool.study.store import Study
from brow_lib.tool.study.wishes import excluded_for, sheet_states_exclusion, sheet_states_face, with_exclusion

MAX_REASON = 200  # characters
_NOT_ANALYSED = "it was not analysed while it was excluded. Run `brow analyze` on it again"


def pick_face(study: Study, record: Record, number: int, in_place_of: int, for_each: RunEach) -> None:
    """Analyse the recording again, for face `number`. The other face's marks stay in its own files.

    Raises
    ------
    InputError
        If that is refused, or fails. Nothing has changed then.
    """
    old = face_to_replace(record, number, in_place_of)
    picked = replace(old.wish, face=None, pick=number, init=None)  # the first points were the other face's
    others = [face.wish for face in record.faces if face is not old]
    row = replace(record.row, wishes=(*others, picked), code=program_digest())
    change = Change(row, row.locate(), record, (record,), is_pick=True)
    [outcome] = Run(study, Plan((change,)), for_each, overlay=old.has_overlay).carry_out()
    if not outcome.measured:
        raise InputError(record.name, outcome.faces[0].failure)
    write_all_coder_tables(study)


def set_exclusion(study: Study, record: Record, reason: str, for_each: RunEach) -> None:
    """Exclude the recording or, with "" as the reason, take that back. Neither needs the recording's file."""
    refusal = why_not_exclude(record) if reason else why_not_include(record)
    if refusal:
        raise InputError(record.name, refusal)
    faces = []
    for face in record.faces:
        wish = excluded_for(face.wish, reason)
        is_unexplained = not (face.scores or face.failure or wish.exclusion)
        faces.append(replace(face, wish=wish, failure=_NOT_ANALYSED if is_unexplained else face.failure))
    amended = record.with_faces(faces).with_row(with_exclusion(record.row, reason))
    Run(study, Plan(amended=(amended,)), for_each).carry_out()
    write_all_coder_tables(study)


def face_to_replace(record: Record, number: int, in_place_of: int) -> Face:
    """Raises InputError if face `number` cannot take its place."""
    followed = {face.number: face for face in record.faces}
    if in_place_of not in followed:
        raise InputError(record.name, f"face {in_place_of} is not one that is followed")
    if number in followed:
        raise InputError(record.name, f"face {number} is followed already")
    if number < 1:
        raise InputError(record.name, "faces are numbered from 1")
    refusal = why_not_replace(followed[in_place_of])
    if refusal:
        raise InputError(record.name, refusal)
    return followed[in_place_of]


def as_reason(typed: str, record: Record) -> str:
    """One line of text. Raises InputError if nothing is left, or too much."""
    printable = "".join(character if character.isprintable() else " " for character in typed)
    reason = " ".join(printable.split())
    if not 0 < len(reason) <= MAX_REASON:
        raise InputError(record.name, f"an exclusion needs a reason, of at most {MAX_REASON} characters")
    return reason


# Each of these gives one line that says what to do instead, or "" if nothing stands in the way.


def why_not_replace(face: Face) -> str:
    if sheet_states_face(face.wish):
        return _change_the_sheet(face.wish, "face")
    if any(wish.face == EVERYONE for wish in face.row.wishes):
        return (
            "it was analysed with --face all. To add a face that this left out, analyse it with --face and its number"
        )
    if face.wish.exclusion:
        return "it is excluded. Take that back first"
    return ""


def why_not_exclude(record: Record) -> str:
    wishes = [face.wish for face in record.faces]
    stated = [wish for wish in wishes if sheet_states_exclusion(wish)]
    kept = [wish for wish in stated if not wish.exclusion]
    if kept or len(stated) == len(wishes):
        return _change_the_sheet((kept or stated)[0], "exclude")
    return ""


def why_not_include(record: Record) -> str:
    if record.row.exclusion:
        return ""
    excluded = [face.wish for face in record.faces if face.wish.exclusion]
    return _change_the_sheet(excluded[0], "exclude") if excluded else "it is not excluded"


def _change_the_sheet(wish: Wish, column: str) -> str:
    where = f"line {wish.line} of {wish.sheet.path}" if wish.sheet else "the study sheet"
    return f"{where} states its `{column}`. Change the sheet, and give it to `brow analyze` again"
