"""`brow track`: writing each recording's points as a points file."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from brow_lib.core.errors import InputError
from brow_lib.core.limits import check_name
from brow_lib.core.parallel import run_each
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import gaps_note
from brow_lib.io.files import content_digest, refuse_overwriting
from brow_lib.io.names import POINTS_SUFFIX, names_for, stem_of
from brow_lib.io.points_files import write_points
from brow_lib.tool.formats.folders import find_recordings
from brow_lib.tool.formats.outputs import OutputFolder
from brow_lib.tracking.keeping import CACHE, tracks_through_cache


class _Drafted(NamedTuple):
    content: str  # the recording's digest
    notes_by_face: dict[int, tuple[str, ...]]


def write_tracks(
    inputs: Iterable[Path],
    output: Path,
    settings: TrackSettings,
    everyone: bool = False,
    jobs: int = -1,
    scheduler: str | None = None,
) -> tuple[dict[Path, tuple[str, ...] | InputError], tuple[str, ...]]:
    """Write each recording's points CSV. Gives each one's notes or its error, and the files that were left."""
    folder = OutputFolder(output)
    recordings = find_recordings(inputs, folder.path)
    targets = [folder.path / (name + POINTS_SUFFIX) for name in recordings]
    sources = list(recordings.values())
    if settings.init:
        sources.append(settings.init)
    refuse_overwriting(sources, targets)
    is_alone = len(recordings) == 1
    results: dict[Path, tuple[str, ...] | InputError] = {}
    with folder.staging() as stage:
        drafts = {name: stage / str(place) for place, name in enumerate(recordings)}
        tasks = {
            name: (path.absolute(), settings, drafts[name], folder.path / CACHE, everyone, is_alone)
            for name, path in recordings.items()
        }
        labels: dict[str, str] = {}
        ready = stage / "ready"
        ready.mkdir()
        outcomes = run_each(_draft_points, tasks, jobs, progress=True, scheduler=scheduler)
        for name, outcome in outcomes.items():
            if isinstance(outcome, InputError):
                results[recordings[name]] = outcome
                continue
            notes = []
            for face, face_notes in outcome.notes_by_face.items():
                file = _points_file_for(name, recordings[name], outcome.content, face, folder, labels)
                labels[file] = _label(outcome.content, face)
                (drafts[name] / str(face)).replace(ready / file)
                if file != name + POINTS_SUFFIX:
                    notes.append(f"face {face} is in {file}")
                notes += face_notes
            results[recordings[name]] = tuple(dict.fromkeys(notes))
        folder.publish(ready, "", labels)
    return results, folder.report_left()


def _draft_points(
    path: Path, settings: TrackSettings, drafts: Path, cache: Path, everyone: bool, progress: bool
) -> _Drafted:
    """Write each face's points in `drafts`, under its number."""
    check_name(stem_of(path), path)
    notes = {}
    for track in tracks_through_cache(path, settings, cache, everyone, progress):
        face = track.face or 1
        write_points(track, drafts / str(face))
        notes[face] = (*track.notes, *gaps_note(track))
    return _Drafted(content_digest(path), notes)


def _label(content: str, face: int) -> str:
    return f"{content} {face}"


def _points_file_for(
    name: str, path: Path, content: str, face: int, folder: OutputFolder, taken: dict[str, str]
) -> str:
    """The first name that holds neither another recording's points nor another face's."""
    for stem in names_for(name, path.absolute()):
        for file in (f"{stem}{POINTS_SUFFIX}", f"{stem}.face{face}{POINTS_SUFFIX}"):
            if file in taken:
                holders = {taken[file]}
            else:
                holders = folder.labels(file) if (folder.path / file).exists() else set()
                if not holders or _label(content, face) in holders:
                    return file
            if not any(holder.startswith(content) for holder in holders):
                break  # the stem is another recording's
    raise AssertionError("the names never end")
