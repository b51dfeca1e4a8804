"""Tracks kept on disk, so that no video is tracked twice; and `brow track`, which writes them as points files."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from brow_lib.core.errors import InputError
from brow_lib.core.limits import check_name
from brow_lib.core.parallel import run_each
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Track, gaps_note
from brow_lib.io.files import code_digest, content_digest, digest_of, refuse_overwriting
from brow_lib.io.inputs import POINTS_SUFFIX, find_recordings, names_for, stem_of
from brow_lib.io.outputs import OutputFolder
from brow_lib.io.points_files import PACKED_SUFFIX, read_packed, write_packed, write_points
from brow_lib.io.sheets import settings_of
from brow_lib.tracking.sources import is_footage, read_tracks

CACHE = ".cache"  # the folder, beside a command's results, of work that can be done again
KEY_DIGITS = 16  # of a digest in a file's name; Windows limits the length of a path
_MAX_FACES = 500
_TRACKING_CODE = ("core", "io", "tracking", "models/mean_face.npz", "models/gabor.npz", "models/appearance.npz")


def track_key(content: str, settings: TrackSettings, everyone: bool = False) -> str:
    """A name for all that a track depends on: the input's content, the settings and the code."""
    described = asdict(settings) | {"init": settings.init and content_digest(settings.init), "everyone": everyone}
    return f"{content[:KEY_DIGITS]}-{digest_of([described, code_digest(*_TRACKING_CODE)])[:KEY_DIGITS]}"


def kept_tracks(
    path: Path, content: str, settings: TrackSettings, folder: Path, everyone: bool = False, progress: bool = False
) -> dict[str, Track]:
    """The tracks of an input whose digest is `content`, by their files in `folder`. Made unless all are there."""
    key = track_key(content, settings, everyone)

    def names(count: int) -> list[str]:
        return [f"{key}.{number}of{count}{PACKED_SUFFIX}" for number in range(1, count + 1)]

    for count in range(1, (_MAX_FACES if everyone else 1) + 1):
        if (folder / f"{key}.1of{count}{PACKED_SUFFIX}").exists():
            with suppress(InputError):
                return {name: read_packed(folder / name, is_input=False) for name in names(count)}
    tracks = read_tracks(path, settings, everyone, progress)
    kept = dict(zip(names(len(tracks)), tracks, strict=True))
    with suppress(FileNotFoundError):  # a cache may be deleted at any moment
        for name, track in kept.items():
            write_packed(track, folder / name)
    return kept


def cached_files(content: str, cache: Path) -> list[Path]:
    """Every track of this input in a cache, under any settings and from any release."""
    return sorted(cache.glob(f"{content[:KEY_DIGITS]}*{PACKED_SUFFIX}")) if content else []


def corpus_tracks(
    clips: pd.DataFrame, cache: Path | None, jobs: int = -1, progress: bool = False
) -> dict[str, Track | InputError]:
    """The track of each row of a manifest."""
    tasks = {row["recording"]: (Path(row["path"]), settings_of(row), cache) for _, row in clips.iterrows()}
    all_packed = clips["path"].str.endswith(PACKED_SUFFIX).all()  # read faster than workers start
    return run_each(cached_track, tasks, 1 if all_packed else jobs, progress)


def cached_track(path: Path, settings: TrackSettings, cache: Path | None) -> Track:
    """One face's points. Those of footage are kept in `cache`."""
    [track] = _tracks_through_cache(path, settings, cache)
    track.require_points()
    return track


def _tracks_through_cache(
    path: Path, settings: TrackSettings, cache: Path | None, everyone: bool = False, progress: bool = False
) -> list[Track]:
    if cache is None or not is_footage(path):
        return read_tracks(path, settings, everyone, progress)
    return list(kept_tracks(path, content_digest(path), settings, cache, everyone, progress).values())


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
    refuse_overwriting([*recordings.values(), *filter(None, [settings.init])], targets)
    is_alone = len(recordings) == 1
    results: dict[Path, tuple[str, ...] | InputError] = {}
    with folder.staging() as stage:
        tasks = {
            name: (path.absolute(), settings, stage / str(place), folder.path / CACHE, everyone, is_alone)
            for place, (name, path) in enumerate(recordings.items())
        }
        labels: dict[str, str] = {}
        (ready := stage / "ready").mkdir()
        for name, outcome in run_each(_draft_points, tasks, jobs, True, scheduler).items():
            if isinstance(outcome, InputError):
                results[recordings[name]] = outcome
                continue
            content, notes_by_face = outcome
            notes = []
            for face, face_notes in notes_by_face.items():
                file = _points_file_for(name, recordings[name], content, face, folder, labels)
                labels[file] = f"{content} {face}"
                (tasks[name][2] / str(face)).replace(ready / file)
                if file != name + POINTS_SUFFIX:
                    notes.append(f"face {face} is in {file}")
                notes += face_notes
            results[recordings[name]] = tuple(dict.fromkeys(notes))
        folder.publish(ready, "", labels)
    return results, folder.report_left()


def _draft_points(
    path: Path, settings: TrackSettings, drafts: Path, cache: Path, everyone: bool, progress: bool
) -> tuple[str, dict[int, tuple[str, ...]]]:
    """Write each face's points under its number. Gives the input's digest, and each face's notes."""
    check_name(stem_of(path), path)
    notes = {}
    for track in _tracks_through_cache(path, settings, cache, everyone, progress):
        write_points(track, drafts / str(track.face or 1))
        notes[track.face or 1] = (*track.notes, *gaps_note(track))
    return content_digest(path), notes


def _points_file_for(
    name: str, path: Path, content: str, face: int, folder: OutputFolder, taken: dict[str, str]
) -> str:
    """The first name that holds neither another recording's points nor another face's."""
    for stem in names_for(name, path.absolute()):
        for file in (f"{stem}{POINTS_SUFFIX}", f"{stem}.face{face}{POINTS_SUFFIX}"):
            holders = folder.labels(file) if (folder.path / file).exists() else set()
            holders = {taken[file]} if file in taken else holders
            if file not in taken and (not holders or f"{content} {face}" in holders):
                return file
            if not any(holder.startswith(content) for holder in holders):
                break
    raise AssertionError("the names never end")
