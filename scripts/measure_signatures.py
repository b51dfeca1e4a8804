"""How well marks fit their own movement and no other: python scripts/measure_signatures.py SHARED_FOLDER WORK_FOLDER

It prints a table of docs/validation.md. The work folder keeps videos and tracks.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import pandas as pd
from changed_clips import changed
from joblib import Parallel, delayed

from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Track
from brow_lib.tool.study.signatures import Fit, Signature, fit, lag, mismatch
from brow_lib.tracking.keeping import tracks_through_cache

ORIGINAL = "original"
SAME_MOVEMENT = ("encoded again", "half the size", "mirrored")
SHIFTS = (0.1, 0.2, 0.5, 1.5)  # seconds that are trimmed from the start of the clip that was encoded again


def tracks_of(clip: Path, change: str, work: Path) -> list[Track]:
    video = clip if change == ORIGINAL else changed(clip, change, work)
    return tracks_through_cache(video, TrackSettings(), work / "tracks", everyone=True)


def signature(track: Track, file: str, trimmed: float = 0.0) -> Signature:
    rest = track.between(trimmed, None)
    return Signature.of(replace(rest, times=rest.times - trimmed), (file,), TrackSettings(), None)


def outcome(marked: Signature, seen: list[Signature]) -> dict[str, object]:
    """With the face of the other file that fits best."""
    fits = [fit(marked, face) for face in seen]
    rows = [(mismatch(marked, face, flip), abs(lag(marked, face, flip))) for face in seen for flip in (False, True)]
    best = pd.DataFrame(rows, columns=["mismatch", "lag"]).sort_values("mismatch").iloc[0]
    return {"fits": any(one.is_sure for one in fits), "flipped": Fit.FLIPPED in fits, **best}


def cases(tracks: dict[tuple[str, str], list[Track]]) -> Iterator[dict[str, object]]:
    signatures = {key: [signature(track, str(key)) for track in faces] for key, faces in tracks.items()}
    originals = [(clip, face) for (clip, change), faces in signatures.items() if change == ORIGINAL for face in faces]
    for clip, face in originals:
        for change in (*SAME_MOVEMENT, "trimmed"):
            yield {"clip": clip, "case": change} | outcome(face, signatures[clip, change])
        for seconds in SHIFTS:
            trimmed = [signature(track, "trimmed", seconds) for track in tracks[clip, "encoded again"]]
            yield {"clip": clip, "case": f"shifted by {seconds} s"} | outcome(face, trimmed)
    for (clip, face), (other_clip, other) in permutations(originals, 2):
        case = "another face of the clip" if clip == other_clip else "another clip"
        yield {"clip": clip, "case": case} | outcome(face, [replace(other, digests=())])


def main(shared: Path, work: Path) -> None:
    clips = sorted((shared / "natural/clips").glob("*.mp4"))

    def of_clip(clip: Path) -> dict[tuple[str, str], list[Track]]:
        changes = (ORIGINAL, *SAME_MOVEMENT, "trimmed")
        return {(clip.stem, change): tracks_of(clip, change, work) for change in changes}

    tracks = {}
    for own in Parallel(-1)(map(delayed(of_clip), clips)):
        tracks |= own
    table = pd.DataFrame(cases(tracks))
    table.to_csv(work / "signatures.csv", index=False)
    summary = table.groupby("case", sort=False).agg(
        pairs=("fits", "size"),
        fit=("fits", "sum"),
        flipped=("flipped", "sum"),
        least_mismatch=("mismatch", "min"),
        most_mismatch=("mismatch", "max"),
        least_lag=("lag", "min"),
        most_lag=("lag", "max"),
    )
    print(summary.round(3).to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
