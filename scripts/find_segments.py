"""Write the segments that our detector finds in PEDFE, so that the papers' notebooks need not load it."""

from pathlib import Path

from brow_lib.io.manifests import read_manifest
from brow_lib.io.packed_tracks import read_packed
from brow_lib.io.tables import write_table
from brow_lib.tool.actions.corpus_segments import corpus_segments

HOME = Path("data/pedfe")

if __name__ == "__main__":
    clips = read_manifest(HOME / "manifest.csv")
    tracks = {clip.recording: read_packed(Path(clip.path)) for clip in clips.itertuples()}
    write_table(corpus_segments(tracks), HOME / "segments.csv")
