"""The first stage: a track for each face that a row asks for, and which of the stored faces each one is."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from zipfile import is_zipfile

from brow_lib.core.errors import InputError
from brow_lib.core.settings import TrackSettings
from brow_lib.tool.choices import EVERYONE
from brow_lib.tool.study.belonging import signature_of
from brow_lib.tool.study.records import Face, Record, Row, Tracked, Wish, key_of
from brow_lib.tool.study.rows import Change
from brow_lib.tool.study.signatures import Fit, Signature, fit
from brow_lib.tracking.keeping import kept_tracks, track_key
from brow_lib.tracking.sources import is_footage


def track_faces(path: Path, row: Row, earlier: Sequence[Face], progress: bool) -> Record:
    """No track is made twice. A face that a sheet asks for by a number that nobody has is listed as failed."""

    def follow(wish: Wish) -> dict[int, Tracked]:
        return _follow(path, row, _settings_for(row, wish), wish.face == EVERYONE, progress)

    faces: dict[int, Face] = {}
    for wish in row.wishes:
        if wish.face == EVERYONE:
            faces = {number: Face(row, number, wish, tracked) for number, tracked in follow(wish).items()}
    at_hand = {face.number: face.tracked for face in [*earlier, *faces.values()] if _is_current(face.tracked, row)}
    lacking = [wish for wish in row.wishes if isinstance(wish.face, int) and wish.face not in at_hand]
    if len(lacking) > 1:
        at_hand |= follow(Wish(EVERYONE))

    for wish in row.wishes:
        if wish.face is None:
            [(number, tracked)] = follow(wish).items()
            face = Face(row, number, wish, tracked)
        elif isinstance(wish.face, int):
            face = Face(row, wish.face, wish, at_hand.get(wish.face, Tracked()))
            if not face.tracked.file or face.settings.init != _settings_for(row, wish).init:
                try:
                    face = replace(face, tracked=follow(wish)[wish.face])
                except InputError as error:
                    if not wish.sheet:
                        raise
                    face = replace(face, tracked=Tracked(), failure=error.about(path))
        else:
            continue
        faces[face.number] = _with_cells_of(face, faces.get(face.number))
    if not any(face.tracked.file for face in faces.values()):
        raise InputError(path, next(iter(faces.values())).failure)
    company = sorted(faces)
    return Record(row, tuple(replace(faces[number], company=company) for number in company))


def _with_cells_of(face: Face, same: Face | None) -> Face:
    """The face that is followed by default may turn out to be one that was also asked for by its number."""
    if same is None or face.wish.sheet or not same.wish.sheet:
        return face
    return replace(face, wish=replace(same.wish, face=face.wish.face, pick=face.wish.pick, init=face.wish.init))


def _settings_for(row: Row, wish: Wish) -> TrackSettings:
    return replace(row.settings, face=wish.number, init=Path(wish.init) if wish.init else None)


def _is_current(tracked: Tracked, row: Row) -> bool:
    settings = replace(row.settings, face=tracked.settings.face, init=tracked.settings.init)
    with suppress(InputError):  # its first points may be gone
        is_same = tracked.file.startswith(track_key(row.content, settings, tracked.with_everyone))
        return is_same and is_zipfile(row.folder / tracked.file) and (row.folder / tracked.signature).is_file()
    return False


def _follow(path: Path, row: Row, settings: TrackSettings, everyone: bool, progress: bool) -> dict[int, Tracked]:
    found = {}
    for file, track in kept_tracks(path, row.content, settings, row.folder, everyone, progress).items():
        name = signature_file(file)
        if not (row.folder / name).is_file():
            Signature.of(track, row.digests, settings, _last_column(path, settings)).save(row.folder / name)
        found[track.face or 1] = Tracked(settings, everyone, file, name)
    return found


def signature_file(track_file: str) -> str:
    return f"{key_of(track_file)}.signature.json"


def _last_column(path: Path, settings: TrackSettings) -> int:
    if not is_footage(path):
        return 0  # points are mirrored about x = 0
    from brow_lib.io.video import Footage  # points need no video libraries

    return next(iter(Footage(path, settings))).size[0] - 1


def recognised(record: Record, change: Change, with_work: Collection[Face]) -> Record:
    """The new faces, each with the files of the stored face that it is. `with_work` are those that someone has marked.

    Raises
    ------
    InputError
        If a name, a subject, a trial or a pick would go to someone else than it was given for.
    """
    if not change.is_pick:
        _check_picks(record, change)
    earlier = change.earlier
    if earlier is None:
        return record
    stored = [face for face in earlier.faces if face.scores]
    is_same_file = not earlier.row.digests or not set(earlier.row.digests).isdisjoint(record.row.digests)
    fits = {(old, new): _fit(old, new) for old in stored for new in record.faces if new.tracked.file}
    pairs = _pairs(fits, is_same_file)
    if stored and not pairs and not is_same_file:
        if change.is_renamed:  # it is a recording of its own, and the other's trials are not for it
            has_others_trials = record.row.trials == earlier.row.trials
            return record.with_row(replace(record.row, trials=(), trials_file=None)) if has_others_trials else record
        _check_replacement(change, earlier, is_marked=any(face in with_work for face in stored))
        return record
    _check_numbers(record, earlier, fits, pairs)

    faces = []
    for old, new in pairs.items():
        encodings = sorted({*old.files.encodings, *earlier.row.digests} - set(record.row.digests))
        files = replace(old.files, is_trusted=False, encodings=encodings)
        faces.append(
            replace(
                old,
                row=new.row,
                number=new.number,
                wish=new.wish,
                tracked=new.tracked,
                company=new.company,
                files=files,
                scores="",
                failure="",
            )
        )
    return record.with_faces(faces)


def _fit(old: Face, new: Face) -> Fit:
    if old.tracked.file == new.tracked.file:
        return Fit.SAME
    return fit(signature_of(old), signature_of(new))


def _pairs(fits: dict[tuple[Face, Face], Fit], is_same_file: bool) -> dict[Face, Face]:
    """Where two ranges of one file have no time in common, no mark of the one can fall in the other either."""
    sure = [pair for pair, found in fits.items() if found.is_sure]
    unknown = [pair for pair, found in fits.items() if found is Fit.UNKNOWN and is_same_file]
    candidates = [
        *((old, new) for old, new in sure if old.number == new.number),
        *sure,
        *((old, new) for old, new in unknown if old.number == new.number),
        *((old, new) for old, new in unknown if _is_default(old) and _is_default(new)),
    ]
    pairs: dict[Face, Face] = {}
    for old, new in candidates:
        if old not in pairs and new not in pairs.values():
            pairs[old] = new
    return pairs


def _is_default(face: Face) -> bool:
    return face.wish.face is None and face.wish.pick is None


def _check_picks(record: Record, change: Change) -> None:
    """A pick was made by sight, so its number holds only where the signature shows that it is the same person."""
    sources = [change.earlier] if change.earlier else change.passages
    for new in record.faces:
        picked = [old for source in sources for old in source.faces if old.wish.pick == new.wish.pick]
        if new.wish.pick and not any(_is_same_pick(old, new) for old in picked):
            raise InputError(
                record.name,
                f"face {new.number} was picked in the review, but in this file and range that number may be someone "
                "else's. Say whom to follow with --face, or under `face` in the sheet",
            )


def _is_same_pick(old: Face, new: Face) -> bool:
    found = _fit(old, new)
    is_same_footage = old.row.content in new.row.digests and old.settings.span == new.settings.span
    return found.is_sure or (found is Fit.UNKNOWN and is_same_footage)


def _check_replacement(change: Change, earlier: Record, is_marked: bool) -> None:
    """A sheet may correct its own row's file, unless that has been marked."""
    if is_marked or not earlier.row.is_listed_in(change.sheet):
        what = "that was marked" if is_marked else "that the study has"
        raise InputError(
            change.path.name,
            f"it is given as {earlier.name!r}, but does not move like the recording {what} under that name: it is "
            "another, or was trimmed. Give it a new name under `recording`, or first take the other out with "
            "`brow remove`",
        )


def _check_numbers(
    record: Record, earlier: Record, fits: dict[tuple[Face, Face], Fit], pairs: dict[Face, Face]
) -> None:
    has_numbered_trials = record.row.trials == earlier.row.trials and any(trial.face for trial in record.row.trials)
    for (old, new), found in fits.items():
        is_asked_alike = (old.wish.face, old.wish.pick) == (new.wish.face, new.wish.pick)
        is_same_subject = old.subject and old.subject == new.subject and is_asked_alike
        is_same_trials = has_numbered_trials and old.number == new.number
        if found is Fit.OTHER and (is_same_trials or (is_same_subject and old.wish.face != EVERYONE)):
            now = f" They are now face {pairs[old].number}." if old in pairs else ""
            where = f"the sheet's `face` for {old.columns['subject']}" if is_same_subject else "the trials' `face`"
            raise InputError(
                record.name,
                f"face {new.number} is someone else than face {old.number} was before.{now} Faces count from the left "
                f"of the file's own picture at the start of the range. Correct {where}",
            )
