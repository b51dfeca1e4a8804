"""Which recording each trial is of: by what a trials file says, and by its time when a file's passages change."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from brow_lib.io.manifests import refuse_faults
from brow_lib.io.names import stem_of
from brow_lib.tool.formats.trials_files import read_trials
from brow_lib.tool.study.records import WHOLE, ListFile, Record, Row, Trial


class TrialsFile:
    """It is read at once, so that a bad row is named before any recording is read."""

    def __init__(self, path: Path, home: Path, tier: str | None, window: float | None) -> None:
        self._path = path
        self._file = read_trials(path, tier, window)
        self._described = ListFile.of(path, home)

    def assigned(self, of_run: Sequence[Row], others: Sequence[Row]) -> dict[str, Row]:
        """By name, the rows that it gives trials to, with those in place of theirs.

        Trials may name any of the study's recordings. Those that name none are the run's only one's or, among several,
        of the one that the file itself is named after.
        """
        rows = {row.name: row for row in [*others, *of_run]}
        by_name: dict[str, dict[str, Row]] = {"": {row.name: row for row in of_run or others}}
        by_file: dict[str, dict[str, Row]] = {}
        for row in rows.values():
            by_name.setdefault(_folded(row.name), {})[row.name] = row
            for spelling in (row.paths[-1].name, stem_of(row.paths[-1])):
                by_file.setdefault(_folded(spelling), {})[row.name] = row
        namesake = _folded(re.sub(r"(_events)?(\.[a-z]{2}(-\w+)?)?$", "", self._path.stem))
        if len(by_name[""]) > 1 and (namesake in by_name or namesake in by_file):
            by_name[""] = by_name.get(namesake, {})
            by_file[""] = by_file.get(namesake, {})

        trials: dict[str, list[Trial]] = {}
        faults = []
        carried = self._file.carried.to_dict("index")
        for line in self._file.rows.itertuples():
            key = _folded(line.recording)
            found = _recordings_meant(by_name.get(key, {}), by_file.get(key, {}), line.onset)
            if len(found) != 1:
                faults.append(f"line {line.Index}: {_why_unassigned(line.recording, found)}")
                continue
            face = int(line.face) if line.face.isdigit() else None
            onset, duration = self._file.true_seconds(line.onset, line.duration, rows[found[0]].settings.slow_motion)
            trials.setdefault(found[0], []).append(Trial(onset, duration, face, carried.get(line.Index, {})))
        refuse_faults(self._path, faults)
        return {name: replace(rows[name], trials=tuple(trials[name]), trials_file=self._described) for name in trials}


def trials_by_time(changes: Sequence[tuple[Row, Record | None, Sequence[Record]]]) -> list[Row]:
    """Each row with the trials of the time that it now has. It comes with its earlier record, and all its file's."""
    by_file: dict[tuple[str, ...], list[Row]] = {}
    for row, _, _ in changes:
        by_file.setdefault(row.places, []).append(row)

    rows = []
    for row, earlier, passages in changes:
        trials = []
        for trial in row.trials:
            is_given_up = earlier is not None and _holds(earlier.row, trial) and not _holds(row, trial)
            if not (is_given_up and any(_holds(other, trial) for other in by_file[row.places])):
                trials.append(trial)
        own = len(trials)
        source = row.trials_file
        for passage in passages:
            for trial in passage.row.trials:
                is_new_time = _holds(row, trial) and not (earlier and _holds(earlier.row, trial))
                if is_new_time and _holds(passage.row, trial) and trial not in trials:
                    trials.append(trial)
                    source = source or passage.row.trials_file
        if len(trials) > own:
            trials.sort(key=lambda trial: trial.onset)
        rows.append(replace(row, trials=tuple(trials), trials_file=source))
    return rows


def _holds(row: Row, trial: Trial) -> bool:
    start, end = row.passage
    return start <= trial.onset < end


def _recordings_meant(named: Mapping[str, Row], filed: Mapping[str, Row], onset: float) -> list[str]:
    """The recordings that a trial could be in: those of that name, or else those with a file of that name."""
    if len({row.content for row in filed.values()}) == 1 and not any(row.is_named for row in named.values()):
        # The passages of one file share its stem, and a trial goes to the one that it begins in.
        for name, row in filed.items():
            if row.sheet_range != WHOLE and _holds(row, Trial(onset, 0)):
                return [name]
    return list(named or filed)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", PureWindowsPath(name).name).casefold()


def _why_unassigned(name: str, found: Sequence[str]) -> str:
    if not name:
        return "there are several recordings, so it needs a recording column"
    return f"{name!r} could be {' or '.join(found)}. Name one" if found else f"there is no recording {name!r}"
