"""What the recipe "actions" gains: python scripts/measure_learning.py SHARED_FOLDER

It writes data/learning/. A simulated coder marks PEDFE's committed tracks; in krsl/, linguists have marked the raises.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from brow_lib.core.settings import TrackSettings
from brow_lib.io.manifests import read_manifest
from brow_lib.io.tables import write_table
from brow_lib.tool.actions.agreement import ALONE, match_events
from brow_lib.tool.actions.measuring import from_stretches, measure
from brow_lib.tool.checked import EVERY_ACTION, Checked
from brow_lib.tool.evaluation.learning import REPORT_COLUMNS, CodedFace, learn_calibrations
from brow_lib.tool.events import Event
from brow_lib.tracking.keeping import cached_track

ROOT = Path(__file__).parents[1]
CHECKED_SECONDS, CHECKED_PEOPLE = 600, 14
LEAST_INTENSITY = 2.5  # rounds to C
KRSL_BROWS = ("AU1", "AU2")


def coded_strictly(path: str, person: str) -> CodedFace:
    """By a coder who keeps the program's events of intensity C and above, and looks through the whole clip."""
    measured = measure(track := cached_track(Path(path), TrackSettings(), None))
    marks = [
        mark for mark, size in zip(measured.marks, measured.events["intensity"], strict=True) if size >= LEAST_INTENSITY
    ]
    checked = Checked({EVERY_ACTION: [(track.times[0], track.times[-1] + track.step)]})
    actions = [code for code, one in measured.stretches[0].activations.items() if one.intensity is not None]
    return CodedFace(person, track.source, measured.stretches, marks, checked.only_for(actions))


def strict_coder(seed: int, other_people: int | None = None) -> pd.DataFrame:
    """By action, the events that only the coder or only the program has, in people who were not checked."""
    clips = read_manifest(ROOT / "data/pedfe/manifest.csv").sample(frac=1, random_state=seed)
    people = np.random.default_rng(seed).permutation(sorted(set(clips["subject"])))
    checked, seconds = [], 0.0
    for clip in clips[clips["subject"].isin(people[:CHECKED_PEOPLE])].itertuples():
        if seconds < CHECKED_SECONDS:
            checked.append(coded_strictly(clip.path, clip.subject))
            seconds += np.ptp(checked[-1].checked.for_any_action or [0])
    learned, rows = learn_calibrations(checked), []
    for clip in clips[clips["subject"].isin(people[CHECKED_PEOPLE:][:other_people])].itertuples():
        face = coded_strictly(clip.path, clip.subject)
        kinds = {"before": face.stretches, "after": [learned.applied_to(one, face.source) for one in face.stretches]}
        found = {name: from_stretches(list(stretches)).marks for name, stretches in kinds.items()}
        for code in face.checked.spans:
            alone = {
                name: (match_events(spans(face.marks, code), spans(found[name], code)) == ALONE).sum() for name in found
            }
            rows.append({"action": code, "marks": len(spans(face.marks, code))} | alone)
    return pd.DataFrame(rows).groupby("action", sort=False, as_index=False).sum().assign(seed=str(seed))


def spans(events: list[Event], code: str) -> np.ndarray:
    return np.reshape([(event.start, event.end) for event in events if event.action == code], (-1, 2))


def krsl(folder: Path) -> pd.DataFrame:
    """The linguists' raises stand for both AU1 and AU2. Each signer is a fold."""
    raises, faces = pd.read_csv(folder / "intervals.csv").query("label == 'br_raise'"), []
    for path in sorted((folder / "tracks").glob("*.csv")):
        track, rows = cached_track(path, TrackSettings(), None), raises[raises["track"] == path.stem]
        marks = [Event(code, row.start, row.end) for code in KRSL_BROWS for row in rows.itertuples()]
        checked = Checked({code: [(track.times[0], track.times[-1] + track.step)] for code in KRSL_BROWS})
        faces.append(CodedFace(path.stem.rpartition("_")[2], track.source, measure(track).stretches, marks, checked))
    return pd.DataFrame(learn_calibrations(faces).report, columns=REPORT_COLUMNS)


def main(shared: Path) -> None:
    tables = {"strict_coder": pd.concat(map(strict_coder, range(3))), "krsl": krsl(shared / "krsl")}
    for name, table in tables.items():
        write_table(table, ROOT / f"data/learning/{name}.csv")
    print(
        tables["strict_coder"].groupby("seed").sum(numeric_only=True), tables["krsl"].to_string(index=False), sep="\n"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
