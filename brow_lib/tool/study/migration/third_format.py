"""The records of release 0.3.0, and their conversion. Those of still earlier releases are first read into these."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from brow_lib.core.errors import InputError
from brow_lib.core.settings import TrackSettings
from brow_lib.io.files import json_in
from brow_lib.io.packed_tracks import read_packed
from brow_lib.tool.choices import EVERYONE
from brow_lib.tool.formats.outputs import STUDY_RECORDS, OutputFolder
from brow_lib.tool.study.baselines import baseline_key, people_among
from brow_lib.tool.study.belonging import signature_from_places
from brow_lib.tool.study.faces import signature_file
from brow_lib.tool.study.findings import FROM_TRAINING
from brow_lib.tool.study.keeping import not_whole
from brow_lib.tool.study.records import (
    FRAMES_SUFFIX,
    RECORD_FILE,
    RECORD_SUFFIX,
    WHOLE,
    Face,
    ListFile,
    OwnFiles,
    Range,
    Record,
    Row,
    Tracked,
    Trial,
    Wish,
    key_of,
)
from brow_lib.tool.study.scores import Scores
from brow_lib.tool.study.signatures import Signature
from brow_lib.tool.study.summary import FACE
from brow_lib.tool.study.tables import COLUMNS, read_rows
from brow_lib.tracking.sources import is_footage

_VERDICT_COLUMNS = ("p_spontaneous", "verdict", "reason", "model")


@dataclass(eq=False)
class ThirdFace:
    number: int = 1  # below 0 while they were outside the range
    neutral: float | None = None
    columns: dict[str, str] = field(default_factory=dict)
    sheet: dict[str, str] | None = None
    line: int = 0
    settings: TrackSettings = field(default_factory=TrackSettings)
    with_everyone: bool = False
    sightings: list[list[float]] = field(default_factory=list)
    shared_baseline: dict[str, Any] | None = None
    stem: str = ""
    elan: str = ""
    trusts_elan: bool = False
    corrections: str = ""
    track: str = ""
    scores: str = ""
    results: str = ""
    failure: str = ""


@dataclass(eq=False)
class ThirdRecord:
    home: Path
    name: str
    position: int
    path: str = ""
    places: list[str] = field(default_factory=list)
    content: str = ""
    digests: list[str] = field(default_factory=list)
    is_named: bool = False
    sheet: dict[str, str] | None = None
    sheet_range: Range = WHOLE
    settings: TrackSettings = field(default_factory=TrackSettings)
    model: str = ""
    calibrations: str = ""
    codes: list[str] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)
    trials_file: dict[str, str] | None = None
    follows_everyone: bool = False
    remark: str = ""
    faces: list[ThirdFace] = field(default_factory=list)
    newcomer: ThirdFace = field(default_factory=ThirdFace)  # what was said of all faces

    @property
    def folder(self) -> Path:
        name = self.name if len(self.name.encode()) <= 200 else key_of(self.name)
        return self.home / STUDY_RECORDS / (name + RECORD_SUFFIX)


def convert(folder: OutputFolder) -> list[Record]:
    """A record counts only in its own folder, so a copy of one is left as it is."""
    earlier = []
    done = []
    for place in sorted(folder.records.glob(f"*{RECORD_SUFFIX}")):
        name = place.name.removesuffix(RECORD_SUFFIX)
        try:
            stored = json_in(place / RECORD_FILE)
            if "row" in stored:
                done.append(Record.load(place, folder.path))
            elif (record := _read(stored, folder.path)).folder == place:
                earlier.append(record)
        except (OSError, ValueError, KeyError, TypeError) as error:
            if name + FRAMES_SUFFIX in folder.names:  # else a killed run left it, and it never was in the tables
                raise not_whole(folder.path, name, place.name, "delete that folder") from error
    originals = sorted(done, key=lambda record: -len(record.row.folder_name))  # a copy has the longer name
    unique = {record.name: record for record in originals}
    return [*(record for record in done if unique[record.name] is record), *save_converted(earlier)]


def save_converted(earlier: Sequence[ThirdRecord]) -> list[Record]:
    records = [_converted(record) for record in sorted(earlier, key=lambda record: record.position)]
    keys: dict[Face, str] = {}
    for faces in people_among(face for record in records for face in record.faces):
        keys |= dict.fromkeys(faces, baseline_key(faces))
    records = [
        record.with_faces([replace(face, shared_from=keys[face]) for face in record.faces]) for record in records
    ]
    for record in records:
        record.save()
    return records


def _read(stored: dict[str, Any], home: Path) -> ThirdRecord:
    def face_from(face: dict[str, Any]) -> ThirdFace:
        known = {name: face[name] for name in ThirdFace.__dataclass_fields__}
        return replace(ThirdFace(**known), settings=TrackSettings(**face["settings"]))

    parts: dict[str, Any] = {
        "sheet_range": tuple(stored["sheet_range"]),
        "settings": TrackSettings(**stored["settings"]),
        "trials": [Trial(**trial) for trial in stored["trials"]],
        "faces": [face_from(face) for face in stored["faces"]],
        "newcomer": face_from(stored["newcomer"]),
    }
    return ThirdRecord(home, **(stored | parts))


def _converted(old: ThirdRecord) -> Record:
    present = sorted((face for face in old.faces if face.number > 0), key=lambda face: face.number)
    for_all = [_wish(old.newcomer, EVERYONE)] if old.follows_everyone else []
    wishes: dict[int, Wish] = {}
    for face in present:
        is_default = not face.with_everyone and face.settings.face is None
        is_default = is_default and all(wish.face is not None for wish in wishes.values())
        is_like_all = [_wish(face, EVERYONE)] == for_all
        wishes[face.number] = for_all[0] if is_like_all else _wish(face, None if is_default else face.number)
    row = Row(
        old.home,
        old.folder.name,
        old.name,
        old.path,
        tuple(old.places),
        tuple(dict.fromkeys(digest for digest in (old.content, *old.digests) if digest)),
        old.is_named,
        old.sheet_range,
        old.settings,
        (*for_all, *(wish for wish in wishes.values() if wish.face != EVERYONE)),
        old.model,
        old.calibrations,
        tuple(old.trials),
        _list_file(old.trials_file),
        remark=old.remark,
    )
    faces = [
        Face(
            row,
            face.number,
            wishes[face.number],
            Tracked(face.settings, face.with_everyone, face.track, _keep_signature(face, row)),
            list(wishes),
            OwnFiles(face.stem, face.elan, journal=face.stem, is_trusted=face.trusts_elan, first_codes=old.codes),
            face.shared_baseline,
            scores=face.scores,
            corrections=face.corrections,
            codes=old.codes,
            failure="" if face.scores else face.failure,
        )
        for face in present
    ]
    for face in present:
        if not face.failure:  # its results are then older than its marks
            with suppress(InputError, OSError, ValueError, KeyError):  # lost results are made again from the scores
                _keep_results(face, row)
    return Record(row, tuple(faces))


def _keep_results(face: ThirdFace, row: Row) -> None:
    """Put them among the scores, since today's code and shipped model would measure and judge the marks otherwise."""
    results = json_in(row.folder / face.results)
    scores = Scores.load(row.folder / face.scores)
    events, segments, automatic = (
        read_rows(results["rows"][name], COLUMNS[name]).filter(COLUMNS[name]).drop(columns=FACE)
        for name in ("events", "segments", "automatic")
    )
    summary = scores.findings.summary
    if scores.prepared is not None and not row.model:  # a lab's own model is kept with the study, and can judge again
        notes = [summary["message"], FROM_TRAINING if FROM_TRAINING in results["row"]["message"] else ""]
        summary = summary | {name: results["row"][name] for name in _VERDICT_COLUMNS}
        summary["message"] = "; ".join(filter(None, notes))
    findings = replace(
        scores.findings,
        summary=summary,
        events=events,
        segments=segments,
        automatic=automatic if results["is_corrected"] else None,
        rejected=results["rejected"],
        cards=results["cards"],
    )
    replace(scores, findings=findings, corrections=face.corrections).save(row.folder / face.scores)


def _wish(face: ThirdFace, which: int | str | None) -> Wish:
    init = str(face.settings.init) if face.settings.init else None
    return Wish(which, init, face.neutral, face.columns, _list_file(face.sheet), face.line)


def _list_file(stored: dict[str, str] | None) -> ListFile | None:
    return ListFile(stored["path"], [stored["place"]], stored["sha256"]) if stored else None


def _keep_signature(face: ThirdFace, row: Row) -> str:
    """From the face's track or, if that was not kept, from the places at which it was seen."""
    signature = signature_from_places(face.sightings, row.content, face.settings.mirrored)
    if face.track:
        with suppress(InputError):
            track = read_packed(row.folder / face.track, is_input=False)
            last_column = None if is_footage(row.paths[-1]) else 0
            signature = Signature.of(track, (row.content,), face.settings, last_column)
    if signature is None:
        return ""
    name = signature_file(face.track or face.stem)
    signature.save(row.folder / name)
    return name
