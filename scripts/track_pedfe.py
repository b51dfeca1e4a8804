"""Track every PEDFE clip into data/pedfe: python scripts/track_pedfe.py PEDFE_FOLDER"""

import sys
from pathlib import Path

from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.parallel import run_each
from brow_lib.core.settings import TrackSettings
from brow_lib.io.corpora import pedfe
from brow_lib.io.manifests import write_manifest
from brow_lib.io.packed_tracks import PACKED_SUFFIX, write_packed
from brow_lib.tracking.keeping import cached_track

HOME = Path("data/pedfe")


def main(folder: Path) -> None:
    clips = pedfe(folder)
    if clips.empty:
        raise InputError(folder, "no PEDFE clips, named like 10_fs_1.avi, are in it")
    tasks = {path.stem: (path, TrackSettings(), Path("results/cache")) for path in clips["path"]}
    results = run_each(cached_track, tasks, progress=True)
    tracks = {name: result for name, result in results.items() if not isinstance(result, InputError)}
    for name in results.keys() - tracks.keys():
        print(results[name], file=sys.stderr)
    clips = clips[[path.stem in tracks for path in clips["path"]]]
    files = [HOME / "tracks" / f"{path.stem}{PACKED_SUFFIX}" for path in clips["path"]]
    for path, file in zip(clips["path"], files, strict=True):
        write_packed(tracks[path.stem], file)
    write_manifest(clips.assign(path=files), HOME / "manifest.csv")
    frames, seen = sum(map(len, tracks.values())), sum(track.tracked.sum() for track in tracks.values())
    print(f"{len(tracks)} of {len(tasks)} clips tracked, with a face in {seen / frames:.2%} of {frames} frames")


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except BrowError as error:
        sys.exit(str(error))
