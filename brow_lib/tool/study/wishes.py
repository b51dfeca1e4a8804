"""Which faces of a recording are wanted, and what is said of each, once a run's lines are laid over the stored ones."""

from dataclasses import replace

from brow_lib.tool.choices import EVERYONE
from brow_lib.tool.formats.sheets import NOT_EXCLUDED
from brow_lib.tool.study.inputs import Input, Line
from brow_lib.tool.study.records import ListFile, Record, Wish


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
            before = [*own, *for_all, Wish()][0]
            wishes = [wish for wish in wishes if wish.face not in spellings]
            wishes.append(_as_said(replace(before, face=face), line, given.sheet))
    return tuple(wishes)


def _as_said(wish: Wish, line: Line, sheet: ListFile | None) -> Wish:
    options = line.options
    if sheet:
        kept = {} if sheet.is_same(wish.sheet) else wish.columns
        columns = {**kept, **line.columns}
        is_emptied = wish.columns.get("neutral") and not columns.get("neutral")
        reason = columns.get("exclude", "")
        exclusion = "" if reason.casefold() in NOT_EXCLUDED else reason
        wish = replace(wish, columns=columns, sheet=sheet, line=line.number, exclusion=exclusion)
        if is_emptied:
            wish = replace(wish, neutral=None)
    if options.neutral is not None:
        wish = replace(wish, neutral=None if isinstance(options.neutral, str) else float(options.neutral))
    if options.init:
        wish = replace(wish, init=str(options.init.absolute()))
    elif options.detector:
        wish = replace(wish, init=None)
    return wish
