"""`brow track`: each recording's points as a CSV."""

from collections.abc import Iterable
from pathlib import Path

from brow_lib.core.errors import InputError
from brow_lib.core.parallel import run_each
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import gaps_note
from brow_lib.io.files import content_digest, refuse_overwriting
from brow_lib.io.inputs import POINTS_SUFFIX, find_recordings
from brow_lib.io.outputs import OutputFolder
from brow_lib.io.points_files import write_points
from brow_lib.study.naming import names_for
from brow_lib.tracking.sources import CACHE, kept_tracks


def write_tracks(
    inputs: Iterable[Path],
    output: Path,
    settings: TrackSettings,
    jobs: int = -1,
    scheduler: str | None = None,
    progress: bool = False,
    everyone: bool = False,
) -> tuple[dict[Path, tuple[str, ...] | InputError], tuple[str, ...]]:
    """Write each recording's points CSV. Gives each one's notes or its error, and the files that were left."""
    folder = OutputFolder(output)
    recordings = find_recordings(inputs, folder.path)
    targets = [folder.path / (name + POINTS_SUFFIX) for name in recordings]
    refuse_overwriting([*recordings.values(), *filter(None, [settings.init])], targets)
    alone = progress and len(recordings) == 1
    results: dict[Path, tuple[str, ...] | InputError] = {}
    with folder.staging() as stage:
        tasks = {
            name: (path.absolute(), settings, stage / "waiting" / name, folder.path / CACHE, alone, everyone)
            for name, path in recordings.items()
        }
        owners: dict[str, str] = {}
        (ready := stage / "ready").mkdir()
        for name, outcome in run_each(_track_one, tasks, jobs, progress, scheduler).items():
            if isinstance(outcome, InputError):
                results[recordings[name]] = outcome
                continue
            content, faces = outcome
            said = []
            for face, notes in faces.items():
                file = _file_for(name, recordings[name], content, face, folder, owners)
                owners[file] = f"{content} {face}"
                (stage / "waiting" / name / str(face)).replace(ready / file)
                said += [*[f"face {face} is in {file}"] * (file != name + POINTS_SUFFIX), *notes]
            results[recordings[name]] = tuple(dict.fromkeys(said))
        folder.publish(ready, "", owners)
    return results, folder.report_left()


def _track_one(
    path: Path, settings: TrackSettings, drafts: Path, cache: Path, progress: bool, everyone: bool
) -> tuple[str, dict[int, tuple[str, ...]]]:
    """The input's digest, and each face's notes."""
    content, faces = content_digest(path), {}
    for track in kept_tracks(path, settings, cache, progress, content, everyone):
        face = track.face or settings.face or 1
        write_points(track, drafts / str(face))
        faces[face] = (*track.notes, *gaps_note(track))
    return content, faces


def _file_for(name: str, path: Path, content: str, face: int, folder: OutputFolder, taken: dict[str, str]) -> str:
    """The first name that holds neither another recording's points nor another face's."""
    for stem in names_for(name, path.absolute()):
        for file in (f"{stem}{POINTS_SUFFIX}", f"{stem}.face{face}{POINTS_SUFFIX}"):
            holders = folder.owners(file) if (folder.path / file).exists() else set()
            holders = {taken[file]} if file in taken else holders
            if file not in taken and (not holders or f"{content} {face}" in holders):
                return file
            if not any(holder.startswith(content) for holder in holders):
                break
    raise AssertionError("the names never end")
