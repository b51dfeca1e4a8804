"""`brow emg`: the smile paper's check of validity, on a user's own recordings and EMG files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from brow_lib.core.errors import InputError
from brow_lib.core.settings import TrackSettings
from brow_lib.io.files import write_json
from brow_lib.io.names import unique_names
from brow_lib.io.tables import open_table, write_table
from brow_lib.papers.cohn2004.emg import compare_onsets, draw_emg, emg_envelope, emg_onset
from brow_lib.papers.cohn2004.radius import describe_smile, radius_of
from brow_lib.tool.formats.outputs import OutputFolder
from brow_lib.tracking.sources import read_track


def read_emg(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """From a CSV of `time` and `value`: seconds on the video's clock, and EMG in any unit, raw or rectified."""
    if not path.is_file():
        raise InputError(path, "no such file")
    table = open_table(path, ("time", "value"), "the columns time (in seconds) and value")
    rows = table.numbers(["time", "value"]).dropna().sort_values("time", kind="stable")
    if len(rows) < 20:
        raise InputError(path, "fewer than 20 rows have both a time and a value")
    step = rows["time"].diff().median()
    if not 0 < step <= 0.1:
        raise InputError(path, f"its samples are {step:g} apart. Give times in seconds, unrounded, at 10 Hz or more")
    return rows["time"].to_numpy(), rows["value"].to_numpy()


def check_against_emg(pairs: Sequence[tuple[Path, Path]], output: Path, fps: float | None = None) -> dict[str, float]:
    """Compare each (recording, EMG file) pair's onsets. Writes onsets.csv, summary.json and fig3.png."""
    folder = OutputFolder(output)
    signals = [read_emg(emg) for _, emg in pairs]
    recordings = [recording for recording, _ in pairs]
    names = unique_names(recordings)
    owner = folder.owner_for("emg", *sorted(recordings))
    folder.require(("onsets.csv", "summary.json", "fig3.png"), owner)
    tracks = [read_track(recording, TrackSettings(fps)) for recording in recordings]
    envelopes = [(times, emg_envelope(times, values)) for times, values in signals]
    onsets = pd.DataFrame(
        {
            "recording": names,
            "emg_onset": [emg_onset(*envelope) for envelope in envelopes],
            "visible_onset": [describe_smile(track)["onset_start"] for track in tracks],
        }
    )
    onsets["lag"] = onsets["visible_onset"] - onsets["emg_onset"]
    summary = compare_onsets(onsets)
    stored_summary = {name: None if np.isnan(value) else value for name, value in summary.items()}
    shown = int(onsets["lag"].notna().argmax())  # the first pair that has both onsets
    figure = Figure(figsize=(8, 3.5), layout="constrained")
    draw_emg(figure.subplots(), envelopes[shown], radius_of(tracks[shown]), onsets.iloc[shown])
    figure.suptitle(onsets["recording"][shown], parse_math=False)
    with folder.staging() as stage:
        figure.savefig(stage / "fig3.png", dpi=130)
        write_json(stage / "summary.json", stored_summary, indent=1)
        write_table(onsets.round(3), stage / "onsets.csv")
        folder.publish(stage, owner)
    folder.report_left()
    return summary
