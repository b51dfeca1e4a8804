"""`brow track`: each recording's points as a CSV."""

from collections.abc import Iterable
from pathlib import Path

from brow_lib.analysis.batch import CACHE, kept_track, run_each
from brow_lib.core.errors import InputError
from brow_lib.core.settings import TrackSettings
from brow_lib.core.timeline import gaps_note
from brow_lib.io.files import refuse_overwriting
from brow_lib.io.inputs import POINTS_SUFFIX, find_recordings
from brow_lib.io.points_csv import write_points


def write_tracks(
    inputs: Iterable[Path],
    output: Path,
    settings: TrackSettings,
    jobs: int = -1,
    scheduler: str | None = None,
    progress: bool = False,
) -> dict[Path, tuple[str, ...] | InputError]:
    """Write each recording's points CSV. Gives each one's notes, or its error."""
    recordings = find_recordings(inputs, output)
    targets = {name: output.absolute() / (name + POINTS_SUFFIX) for name in recordings}
    refuse_overwriting([*recordings.values(), *filter(None, [settings.init])], targets.values())
    alone = progress and len(recordings) == 1
    tasks = {name: (path.absolute(), settings, targets[name], alone) for name, path in recordings.items()}
    return dict(zip(recordings.values(), run_each(_track_one, tasks, jobs, progress, scheduler).values(), strict=True))


def _track_one(path: Path, settings: TrackSettings, target: Path, progress: bool) -> tuple[str, ...]:
    track = kept_track(path, settings, target.parent / CACHE, progress)
    write_points(track, target)
    return (*track.notes, *gaps_note(track))
