"""Making records of the folders that 0.1.0 and 0.2.0 wrote. Their results stay as they are, recording or no recording.

Release 0.2.0 kept its state in `.brow`. A folder without that, from release 0.1.0 or from a copy that dropped hidden
folders, is read from its tables and ELAN files.
"""

import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.points import both
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Track, runs
from brow_lib.io.files import json_in, link_from, present_digest, read_archive, write_json
from brow_lib.io.packed_tracks import read_packed
from brow_lib.io.tables import as_typed, open_table, to_numbers
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.actions.event_tables import EVENT_COLUMNS, SEGMENT_COLUMNS
from brow_lib.tool.actions.scores import Activation
from brow_lib.tool.actions.stretches import POSE, Stretch
from brow_lib.tool.choices import EVERYONE
from brow_lib.tool.events import ACCEPTED, AUTOMATIC, CHANGED, Event, fill_phases, in_order
from brow_lib.tool.formats.elan import ElanFile, read_elan
from brow_lib.tool.formats.folders import OVERLAY_SUFFIX
from brow_lib.tool.formats.outputs import COMMAND_RECORDS, OutputFolder
from brow_lib.tool.study.coding import FIRST_ACTIONS, looks_offered, settings_in
from brow_lib.tool.study.findings import events_in_tables
from brow_lib.tool.study.inputs import as_cell
from brow_lib.tool.study.migration.third_format import ThirdFace, ThirdRecord, save_converted
from brow_lib.tool.study.migration.unedited import FIRST_HEADERS, is_as_written, unedited_files
from brow_lib.tool.study.pipeline import frames_label
from brow_lib.tool.study.records import CODERS, FRAMES_SUFFIX, MODELS, Record, Trial, key_of
from brow_lib.tool.study.scores import FOUND, NAMED, SHARED, Findings, Scores, seen_in
from brow_lib.tool.study.summary import FACE
from brow_lib.tool.study.tables import COLUMNS, STUDY_FILES, TEXT_COLUMNS
from brow_lib.tracking.keeping import CACHE, cached_files

EARLIER = "earlier"  # the folder that keeps a copy of every file that was taken for ours without a ledger to say so
_STATE = ("study.json", "results", "edits", "models", "tables.lock")  # of release 0.2.0, in `COMMAND_RECORDS`
# Parts of an earlier message that are now made afresh.
_RESTATED = re.compile(r"measured from the corrections|\.eaf|trials lie outside|an earlier run's results")
_FIRST_RELEASE_REMARK = "these are an earlier run's results; analyse it again for today's actions"
_SUREST = 1e-6  # keeps the log-odds of a score of 0 or 1 finite


def has_second_state(home: Path) -> bool:
    return (home / COMMAND_RECORDS / _STATE[0]).exists()


def has_earlier_results(home: Path) -> bool:
    return has_second_state(home) or len(_read_table(home, "recordings")) > 0


def convert(folder: OutputFolder) -> list[Record]:
    """Write a record for each recording, and take over the files that are as the earlier release left them."""
    home = folder.path
    earlier, ours = _from_state(home) if has_second_state(home) else _from_tables(home)
    records = save_converted(earlier)
    labels = {record.row.frames_file: frames_label(record) for record in records}
    folder.adopt({name: (present_digest(home / name), labels.get(name, "")) for name in ours})
    return records


def delete_earlier_records(home: Path) -> None:
    """Once they are migrated they would only keep the results of people who are later removed."""
    state, ledger = home / COMMAND_RECORDS, OutputFolder(home)
    for path in (state / name for name in _STATE):
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    if ledger.names:  # other commands' files stay in it
        stored = json_in(ledger.ledger)
        write_json(ledger.ledger, {name: stored[name] for name in stored if not _is_study_file(name, ledger)})


def _is_study_file(name: str, ledger: OutputFolder) -> bool:
    """Release 0.2.0 labelled a study's files "analyze", "coder <name>" or with their recording's digest."""
    return any(re.fullmatch(r"analyze|coder .*|[0-9a-f]{64}|", label) for label in ledger.labels(name))


def _from_state(home: Path) -> tuple[list[ThirdRecord], list[str]]:
    state, ledger = home / COMMAND_RECORDS, OutputFolder(home)
    ours = [name for name in ledger.names if _is_study_file(name, ledger) and ledger.label_of(name) is not None]
    records: dict[str, ThirdRecord] = {}
    try:
        for entry in json_in(state / _STATE[0])["entries"]:
            record = records.setdefault(entry["name"], ThirdRecord(home, entry["name"], len(records) + 1))
            face = _face_from_entry(entry, record)
            if entry["result"]:
                _take_findings(record, face, state / "results" / entry["result"], ours)
    except (BrowError, KeyError, TypeError, ValueError) as error:
        raise InputError(state, "it is damaged. Delete it, and the study is read from its tables") from error
    if (state / "models").is_dir():
        shutil.copytree(state / "models", home / MODELS, dirs_exist_ok=True)
    return list(records.values()), ours


def _face_from_entry(entry: Mapping[str, Any], record: ThirdRecord) -> ThirdFace:
    request = entry["request"]
    settings, sheets = TrackSettings(**request["settings"]), request["sheets"]
    record.path, record.places, record.content = entry["path"], entry["places"], entry["content"]
    record.digests = [record.content] if entry["result"] and record.content else []
    record.settings, record.model = replace(settings, face=None, init=None), request["model"]
    record.trials = record.trials or [Trial(**trial) for trial in request["trials"] or ()]
    record.sheet, record.trials_file = (_list_file(sheets.get(kind), record.home) for kind in ("manifest", "trials"))
    record.remark = entry["remark"]
    face = ThirdFace(entry["face"])
    record.faces.append(face)
    face.with_everyone = request["everyone"]
    face.settings = replace(settings, face=None) if face.with_everyone else settings
    face.neutral, face.shared_baseline = request["neutral"], request["rest"]
    face.columns = {name: as_cell(cell) for name, cell in (request["columns"] or {}).items()}
    face.stem, face.elan, face.corrections = entry["stem"], entry["elan"], entry["marks_digest"]
    face.failure = "" if entry["result"] else entry["failure"]
    _take_sheet(record, face, follows_everyone=face.with_everyone and settings.face is None)
    return face


def _take_findings(record: ThirdRecord, face: ThirdFace, path: Path, ours: Sequence[str]) -> None:
    header, arrays = read_archive(path, "brow findings", 1, is_input=False)
    is_named = face.neutral is not None and "the neutral time" not in header["summary"]["message"]
    baseline = NAMED if is_named else SHARED if face.shared_baseline and face.neutral is None else FOUND
    found, offer = replace(Findings.from_json(header), baseline=baseline), header["offer"]
    face.sightings = offer["sightings"]
    frames = _frame_rows(record, face, [name for name in ours if name.startswith(f"{record.name}.frames.")])
    chart = pd.DataFrame(arrays["scores"], columns=header["scores"])
    offered = list(map(Event.from_json, offer["marks"])) if offer["actions"] else None
    _keep(record, face, found, offered, chart if frames.empty else frames, offer["step"])
    _take_edits_and_track(record, face, found)


def _take_sheet(record: ThirdRecord, face: ThirdFace, follows_everyone: bool) -> None:
    start, end = (float(cell) if (cell := face.columns.get(name)) else None for name in ("start", "end"))
    if (start is None or start == face.settings.start) and (end is None or end == face.settings.end):
        record.sheet_range = start, end
    face.sheet, face.line = record.sheet, 0 if follows_everyone else record.position
    if follows_everyone:
        record.follows_everyone = True
        record.newcomer = ThirdFace(neutral=face.neutral, columns=face.columns, sheet=face.sheet)


def _list_file(stored: Mapping[str, str] | None, home: Path) -> dict[str, str] | None:
    """Its path was given from a working folder that is not known; the study's parent is the likeliest."""
    return {**stored, "place": link_from(home, home.parent / stored["path"])} if stored else None


def _take_edits_and_track(record: ThirdRecord, face: ThirdFace, found: Findings) -> None:
    home = record.home
    for coder in [None, *(folder.name for folder in (home / CODERS).glob("*"))]:
        elan = f"{CODERS}/{coder}/{face.stem}.eaf" if coder else face.elan
        journal = home / COMMAND_RECORDS / "edits" / f"{elan}.json"
        if journal.exists():
            target = record.folder / "edits" / (coder or "") / f"{face.stem}.json"
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(journal, target)
    for file in cached_files(record.content, home / CACHE):
        with suppress(InputError):
            track = read_packed(file, is_input=False)
            is_same_range = [track.times[0], track.times[-1]] == list(found.span)
            if is_same_range and _was_seen_at(track, face.sightings):
                face.track = Path(shutil.copy(file, record.folder)).name


def _was_seen_at(track: Track, sightings: list[list[float]]) -> bool:
    """Whether the point between the eyes lies, to the pixel, where release 0.2.0 noted it in some frames."""
    frames, *noted = np.reshape(sightings, (-1, 3)).T
    rows = np.flatnonzero(np.isin(track.frames, frames))
    if not track.names or not len(rows) or len(rows) != len(frames):
        return False
    return bool(np.allclose(track[rows].select(both("eye_inner")).mean(axis=1).T, noted, atol=0.51))


def _frame_rows(record: ThirdRecord, face: ThirdFace, names: Sequence[str]) -> pd.DataFrame:
    """The face's rows of the first of these files that is there."""
    for name in names:
        with suppress(OSError, ValueError, KeyError):
            rows = pd.read_csv(record.home / name, dtype=float)
            return rows[rows["face"] == face.number]
    return pd.DataFrame()


def _keep(
    record: ThirdRecord,
    face: ThirdFace,
    found: Findings,
    offered: list[Event] | None,
    curves: pd.DataFrame,
    step: float,
) -> None:
    """Store an earlier release's findings as the face's scores. Later corrections are measured on its `curves`."""
    notes = [note for note in found.summary["message"].split("; ") if not _RESTATED.search(note)]
    found = replace(
        found,
        summary=found.summary | {"message": "; ".join(notes)},
        events=found.events.reindex(columns=list(dict.fromkeys([*EVENT_COLUMNS, *found.events]))),
        segments=found.segments.reindex(columns=SEGMENT_COLUMNS),
    )
    stretches = _stretches_in(curves, with_appearance="AU6" in found.seen) or [Stretch(np.array(found.span), {})]
    frames = curves.reindex(columns=["frame", "time", "confidence"]).dropna(subset="frame").astype({"frame": int})
    frames["tracked"] = curves[list(stretches[0].activations)].notna().any(axis=1).reindex(frames.index)
    offered = _likely_automatic(found) if offered is None else offered
    scores = Scores(found, offered, stretches, frames.astype({"tracked": bool}), step, corrections=face.corrections)
    face.scores = f"{key_of([EARLIER, face.stem])}.scores.npz"
    scores.save(record.folder / face.scores)


def _stretches_in(curves: pd.DataFrame, with_appearance: bool) -> list[Stretch]:
    """From a table of `time` and each action's score and, if it has them, level. It has no sides."""
    codes = [code for code in ACTIONS if code in curves and curves[code].notna().any()]
    stretches = []
    for first, stop in runs(curves[codes].notna().any(axis=1).to_numpy()):
        rows = curves[first:stop]
        times, activations = rows["time"].to_numpy(float), {}
        for code in codes:
            level, score = rows.reindex(columns=[f"{code}_level"]).to_numpy(float), rows[code].to_numpy(float)
            activations[code] = Activation(times, level, logit(score.clip(_SUREST, 1 - _SUREST)), with_appearance)
        stretches.append(Stretch(times, activations, rows.reindex(columns=POSE).to_numpy(float)))
    return stretches


def _likely_automatic(found: Findings) -> list[Event]:
    """Where nothing says what was offered: the rows of automatic.csv or, without any, those that nobody changed."""
    events = events_in_tables(found.events, found.segments)
    unchanged = {(one.action, one.start, one.end): one for one in events if one.origin in (AUTOMATIC, ACCEPTED)}
    if found.automatic is not None:
        for row in found.automatic.itertuples():
            event = Event(row.action, row.start, row.end, (("apex", row.apex_start, row.apex_end),), row.side)
            unchanged.setdefault((row.action, row.start, row.end), fill_phases(event))
    return in_order(replace(event, origin=AUTOMATIC) for event in unchanged.values())


def _from_tables(home: Path) -> tuple[list[ThirdRecord], list[str]]:
    names = ("recordings", "events", "segments", "summary", "automatic", "trials")
    tables = {name: _read_table(home, name) for name in names}
    by_face = {name: dict(list(table.groupby(FACE))) for name, table in tables.items()}
    elans, runs_by_face = {}, {}
    for path in home.glob("*.eaf"):
        with suppress(InputError):
            if "content" in (file := read_elan(path)).notes:
                elans[path.name] = file
    with suppress(OSError, ValueError, KeyError, TypeError):
        listed = json_in(home / "run.json")["recordings"]
        runs_by_face = {(run["recording"], run["face"]): run for run in listed}
    records: dict[str, ThirdRecord] = {}
    for row in tables["recordings"].drop_duplicates(FACE).to_dict("records"):
        if Path(name := row["recording"]).name == name:
            record = records.setdefault(name, ThirdRecord(home, name, len(records) + 1, row["path"]))
            rows = {kind: by_face[kind].get((name, row["face"]), tables[kind][:0]) for kind in tables}
            _face_from_rows(record, row, rows, elans, runs_by_face.get((name, row["face"]), {}))
    shown = []
    for record in records.values():
        for stem in (face.stem for face in record.faces if face.scores):
            shown += [record.name + FRAMES_SUFFIX, f"pages/{stem}.html", stem + OVERLAY_SUFFIX]
    shown += [file.relative_to(home).as_posix() for file in home.glob(f"{CODERS}/*/*.csv")]
    ours = unedited_files(home, [*STUDY_FILES, *dict.fromkeys(shown)], tables)
    ours += [name for name, file in elans.items() if is_as_written(file)]
    for name in (name for name in ours if not name.endswith(".mp4") and not (home / EARLIER / name).exists()):
        (home / EARLIER / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(home / name, home / EARLIER / name)
    return list(records.values()), ours


def _face_from_rows(
    record: ThirdRecord,
    row: Mapping[str, Any],
    rows: Mapping[str, pd.DataFrame],
    elans: Mapping[str, ElanFile],
    run: Mapping[str, Any],
) -> None:
    """`rows` are the face's in each table, and `run` is its entry in run.json, which release 0.1.0 did not write."""
    home = record.home
    face = ThirdFace(row["face"])
    record.faces.append(face)
    # The path was given from a working folder that is not known; the study's parent is the likeliest.
    record.places = record.places or [link_from(home, home.parent / row["path"])]
    face.columns = {name.removeprefix("sheet_"): row[name] for name in row if name not in COLUMNS["recordings"]}
    if row["status"] != "ok":
        face.failure, record.content = row["message"], record.content or "unknown"
        return
    numbered = f"{record.name}.face{face.number}"
    face.stem = numbered if f"{numbered}.eaf" in elans or (home / f"pages/{numbered}.html").exists() else record.name
    file = _elan_of(face, row, elans)
    free_name = f"{face.stem}.2.eaf" if (home / f"{face.stem}.eaf").exists() else f"{face.stem}.eaf"
    face.elan = file.path.name if file else free_name
    _take_settings(record, face, file, run)
    events = rows["events"].drop(columns=FACE)
    if "origin" not in events:  # release 0.1.0, which named the face only in the message
        record.remark = _FIRST_RELEASE_REMARK
        followed = re.search(r"face (\d+), counting from the left, was followed", row["message"])
        face.number = face.settings.face or (int(followed[1]) if followed else face.number)
        events["origin"] = _origins(events, file) if file and "measured from the" in row["message"] else AUTOMATIC
    if file and not is_as_written(file) and _is_measured(file, events, run):
        face.corrections = present_digest(file.path)
    record.trials = record.trials or _trials_in(rows["trials"], face)

    curves = _frame_rows(record, face, [record.name + FRAMES_SUFFIX])
    first = curves["time"].iloc[0] if len(curves) else face.settings.start or 0.0
    span = first, curves["time"].iloc[-1] if len(curves) else first + row["duration"]
    # Where the gaps lay may not be known, but only their length matters to a rate.
    seconds = dict.fromkeys(FIRST_ACTIONS, row["duration"] * row["tracked_share"])
    if len(summary := rows["summary"].dropna(subset="count")):
        seconds = summary[summary["action"].isin(ACTIONS)].set_index("action")["seconds_seen"].to_dict()
    seen: dict[str, Any] = {code: [(first, first + time)] for code, time in seconds.items()}
    if stretches := _stretches_in(curves, False):
        with_gaps = [code for code in seen if code in stretches[0].activations and curves[code].isna().any()]
        seen |= seen_in(stretches, with_gaps)
    cells = {name: row[name] for name in COLUMNS["recordings"][4:] if name in row}
    automatic = rows["automatic"].drop(columns=FACE) if face.corrections and len(rows["automatic"]) else None
    found = Findings(cells, span, events, rows["segments"], seen, automatic=automatic, made_by=run.get("made_by", {}))
    rows_a_trial = rows["trials"]["action"].nunique()  # as many as that release had actions
    if record.trials and len(rows["trials"]) == len(record.trials) * rows_a_trial:
        responses = rows["trials"].assign(index=np.arange(len(rows["trials"])) // rows_a_trial)
        found = replace(found, trials=record.trials, responses=responses)
    step = float(curves["time"].diff().median()) if len(curves) > 1 else 0.0
    _keep(record, face, replace(found, baseline=FOUND if face.neutral is None else NAMED), None, curves, step)


def _elan_of(face: ThirdFace, row: Mapping[str, Any], elans: Mapping[str, ElanFile]) -> ElanFile | None:
    named = [file for name, file in elans.items() if f"corrections in {name}" in row["message"]]
    file = next(iter(named), elans.get(f"{face.stem}.eaf"))
    if file and "left as it is, and not used" in row["message"]:  # in release 0.1.0, it may have been a namesake's
        return file if Path(file.notes["source"][-1]).parts[-2:] == Path(row["path"]).parts[-2:] else None
    return file


def _take_settings(record: ThirdRecord, face: ThirdFace, file: ElanFile | None, run: Mapping[str, Any]) -> None:
    asked = dict(run.get("settings", {}))
    if file:
        record.places, record.content = list(file.notes["source"]), file.notes["content"]
        face.settings, face.neutral = settings_in(file), file.notes.get("neutral")
    if follows_everyone := asked.get("face") == EVERYONE:
        face.with_everyone, asked["face"] = True, None
    if run:
        record.content, face.neutral = run["sha256"], asked["neutral"]
        face.settings = TrackSettings(**{name: asked[name] for name in vars(face.settings)})
        record.sheet, record.trials_file = (_list_file(run.get(name), record.home) for name in ("manifest", "trials"))
    if file and settings_in(file).mirrored == face.settings.mirrored:
        face.sightings = file.notes.get("sightings", [])
    record.digests = [record.content] if record.content else []
    record.settings = replace(face.settings, face=None, init=None)
    _take_sheet(record, face, follows_everyone)


def _trials_in(rows: pd.DataFrame, face: ThirdFace) -> list[Trial]:
    of_sheet = {*face.columns, *(f"sheet_{name}" for name in face.columns)}
    names = [name for name in rows if name == "trial" or name not in (*COLUMNS["trials"], *of_sheet)]
    return [
        Trial(row["onset"], row["duration"], None, {name.removeprefix("trial_"): row[name] for name in names})
        for row in rows[rows["action"] == next(iter(rows["action"]), "")].to_dict("records")
    ]


def _is_measured(file: ElanFile, events: pd.DataFrame, run: Mapping[str, Any]) -> bool:
    """Whether the table already has the file's marks."""
    if run:
        return bool((run["elan"] or {}).get("sha256") == present_digest(file.path))
    with suppress(InputError):
        marks = {(event.action, event.start, event.end) for event in file.as_marked(ACTIONS)}
        return marks == set(zip(events["action"], events["start"], events["end"], strict=True))
    return False


def _origins(events: pd.DataFrame, file: ElanFile) -> list[str]:
    """Without the automatic events, an added one cannot be told from a changed one."""
    unmoved = set()
    with suppress(InputError):
        unmoved = {(mark.action, mark.start) for mark in file.as_marked(ACTIONS) if looks_offered(mark)}
    return [ACCEPTED if key in unmoved else CHANGED for key in zip(events["action"], events["start"], strict=True)]


def _read_table(home: Path, name: str) -> pd.DataFrame:
    """No rows if there is no such table, or it is not one of ours. The user's own columns stay text."""
    path, ours = home / f"{name}.csv", COLUMNS[name]
    required = FIRST_HEADERS.get(name, ",".join(ours)).split(",")
    with suppress(InputError, OSError):
        rows = open_table(path, required, "").text().map(as_typed)
        if set(required[:4]) <= set(rows):
            rows = rows.reindex(columns=list(dict.fromkeys([*required, *rows])), fill_value="")
            for column in (column for column in ours if column in rows and column not in (*TEXT_COLUMNS, "trial")):
                rows[column] = to_numbers(path, rows[column])
                if column in ("event", "events", "apexes", "face"):
                    rows[column] = rows[column].fillna(0).astype(int)
            return rows.assign(face=rows.get("face", 1))
    return pd.DataFrame(columns=list(dict.fromkeys([*required, "face"])))
