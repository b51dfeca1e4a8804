"""Which faces of a recording are wanted, and what is said of each, once a run's lines are laid over the stored ones."""

from dataclasses import replace

from brow_lib.tool.choices import EVERYONE
from brow_lib.tool.formats.sheets import EMPTY_CELLS, NOT_EXCLUDED
from brow_lib.tool.study.inputs import Input, Line
from brow_lib.tool.study.records import ListFile, Record, Row, Wish


def wishes_of(given: Input, earlier: Record | None) -> tuple[Wish, ...]:
    """A sheet replaces all that the same file said before, and adds to what another said."""
    stored = earlier.row.wishes if earlier else ()
    faces = earlier.faces if earlier else ()
    wishes = [wish for wish in stored if not (given.sheet and given.sheet.is_same(wish.sheet))]
    if given.shares_passage:
        wishes = []
    is_restated = len(wishes) < len(stored)
    by_default = {None, *(face.number for face in faces if face.wish.face is None)}

    for line in given.lines:
        face = line.options.face
        is_for_one = "subject" in line.columns or line.options.init is not None
        is_for_those_there = face is None and bool(wishes) and not is_restated and not (is_for_one and len(faces) > 1)
        if is_for_those_there or face == EVERYONE:
            wishes = [_as_said(wish, line, given.sheet) for wish in wishes]
        if not is_for_those_there:
            spellings = by_default if face in by_default else {face}
            own = [wish for wish in stored if wish.face in spellings]
            for_all = [wish for wish in stored if wish.face == EVERYONE]
            overruled = [wish for wish in stored if wish.pick and isinstance(face, int)]
            before = [*own, *overruled, *for_all, Wish()][0]
            wishes = [wish for wish in wishes if wish.face not in spellings and not (overruled and wish.pick)]
            pick = before.pick if face is None else None
            wishes.append(_as_said(replace(before, face=face, pick=pick), line, given.sheet))
    return tuple(wishes)


def sheet_states_face(wish: Wish) -> bool:
    return wish.sheet is not None and wish.face is not None and not wish.is_face_left_open


def sheet_states_exclusion(wish: Wish) -> bool:
    """A "no" is a statement too."""
    return wish.columns.get("exclude", "").casefold() not in EMPTY_CELLS


def with_exclusion(row: Row, reason: str) -> Row:
    """The review's reason, or "" for none, goes to each face that the sheet leaves open. It lapses if none is."""
    if all(map(sheet_states_exclusion, row.wishes)):
        reason = ""
    return replace(row, exclusion=reason, wishes=tuple(excluded_for(wish, reason) for wish in row.wishes))


def excluded_for(wish: Wish, reason: str) -> Wish:
    return wish if sheet_states_exclusion(wish) else replace(wish, exclusion=reason)


def _as_said(wish: Wish, line: Line, sheet: ListFile | None) -> Wish:
    options = line.options
    if sheet:
        kept = {} if sheet.is_same(wish.sheet) else wish.columns
        columns = {**kept, **line.columns}
        is_emptied = wish.columns.get("neutral") and not columns.get("neutral")
        reason = columns.get("exclude", "")
        exclusion = "" if reason.casefold() in NOT_EXCLUDED else reason
        wish = replace(wish, columns=columns, sheet=sheet, line=line.number, exclusion=exclusion)
        wish = replace(wish, is_face_left_open=not line.names_face)
        if is_emptied:
            wish = replace(wish, neutral=None)
    if options.neutral is not None:
        wish = replace(wish, neutral=None if isinstance(options.neutral, str) else float(options.neutral))
    if options.init:
        wish = replace(wish, init=str(options.init.absolute()))
    elif options.detector:
        wish = replace(wish, init=None)
    return wish
