"""From a study sheet and a trials file to what is asked of each recording."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import pandas as pd

from brow_lib.core.errors import BrowError
from brow_lib.io.files import file_digest
from brow_lib.io.inputs import stem_of
from brow_lib.io.sheets import EVERYONE, read_study_sheet, read_trials, refuse_faults
from brow_lib.study.entries import Entry, Request, Trial, entry_for


def entries_in_sheet(path: Path, defaults: Request, home: Path) -> list[Entry]:
    """The run's own options fill a row's empty cells."""
    rows, carried = read_study_sheet(path)
    has_company = rows["recording"].duplicated(keep=False)
    entries, faults = [], []
    for line, row in rows.iterrows():
        given = {name: float(row[name]) for name in ("fps", "start", "end") if pd.notna(row[name])}
        face = {"face": None if row["face"] == EVERYONE else int(row["face"])} if row["face"] else {}
        try:
            request = replace(
                defaults,
                settings=replace(defaults.settings, **given, **face),  # type: ignore[arg-type]
                neutral=float(row["neutral"]) if pd.notna(row["neutral"]) else defaults.neutral,
                everyone=bool(has_company[line] or row["face"] == EVERYONE or (defaults.everyone and not face)),
                columns={name: "" if pd.isna(cell) else cell for name, cell in carried.loc[line].items()},
                sheets={"manifest": _described(path)},
            )
        except BrowError as error:
            faults.append(f"line {line}: {error}")
            continue
        entry = entry_for(row["recording"], Path(row["path"]), request, home)
        entries.append(replace(entry, is_passage=bool(given.keys() & {"start", "end"})))
    refuse_faults(path, faults)
    return entries


class TrialsFile:
    """Read at once, so that a bad row is named before any recording is."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._rows, self._carried = read_trials(path)

    def assign(self, entries: Sequence[Entry], others: Sequence[Entry]) -> tuple[list[Entry], list[Entry]]:
        """The run's entries with their trials, and those of the study's `others` whose trials change."""
        by_name: dict[str, dict[str, Entry]] = {}
        by_file: dict[str, dict[str, Entry]] = {}
        for entry in [*others, *entries]:
            by_name.setdefault(_folded(entry.name), {})[entry.name] = entry
            for spelling in (Path(entry.path).name, stem_of(Path(entry.path))):
                by_file.setdefault(_folded(spelling), {})[entry.name] = entry
        by_name[""] = {entry.name: entry for entry in entries}
        trials: dict[str, list[Trial]] = {}
        faults, carried = [], self._carried.to_dict("index")
        for row in self._rows.itertuples():
            key = _folded(row.recording)
            found = _meant(by_name.get(key, {}), by_file.get(key, {}), row.onset)
            if len(found) == 1:
                face = int(row.face) if row.face.isdigit() else None
                trials.setdefault(found[0], []).append(Trial(row.onset, row.duration, face, carried.get(row.Index, {})))
            else:
                faults.append(f"line {row.Index}: {_trouble(row.recording, found)}")
        refuse_faults(self.path, faults)

        def with_trials(entry: Entry) -> Entry:
            sheets = {**entry.request.sheets, "trials": _described(self.path)}
            return replace(
                entry, request=replace(entry.request, trials=tuple(trials.get(entry.name, ())), sheets=sheets)
            )

        changed = [own for own in others if own.name in trials and own.request.trials != tuple(trials[own.name])]
        return [with_trials(entry) for entry in entries], [with_trials(entry) for entry in changed]


def _meant(named: Mapping[str, Entry], filed: Mapping[str, Entry], onset: float) -> list[str]:
    """The recordings that a trial could be in: those of that name, or else those with a file of that name."""
    if len({entry.content for entry in filed.values()}) == 1:
        # The passages of one file share its stem, and a trial goes to the one that it begins in.
        for name, entry in filed.items():
            if entry.is_passage and entry.request.span[0] <= onset < entry.request.span[1]:
                return [name]
    return list(named or filed)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", PureWindowsPath(name).name).casefold()


def _trouble(name: str, found: Sequence[str]) -> str:
    if not name:
        return "there are several recordings, so it needs a recording column"
    return f"{name!r} could be {' or '.join(found)}. Name one" if found else f"there is no recording {name!r}"


def _described(path: Path) -> dict[str, str]:
    return {"path": str(path), "sha256": file_digest(path)}
