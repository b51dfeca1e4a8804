"""Events against what was marked or performed: natural clips, GENKI, BUHMAP and Libras."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from coded_stills import tracked_with
from joblib import Parallel, delayed
from scipy.optimize import linear_sum_assignment

from brow_lib.tool.actions.catalogue import CORE_ACTIONS
from brow_lib.tool.actions.measuring import Measured, frame_table, measure
from brow_lib.tracking.sources import track

MARKS, TALKING = Path("data/events/marks.csv"), Path("data/events/talking.csv")
MARKED_CLIPS = ("c02", "c09", "c22", "c30", "c31", "c32", "c36", "c37", "c38_1", "c38_2")
STILL_BROWS = "neutral|nod|head_shake"
# Each check: the clips by what was performed, and the actions of which any one counts.
CHECKS = {
    "raise in raise clips": ("raise.*", ["AU1", "AU2"]),
    "raise in rest, nod and shake clips": (STILL_BROWS, ["AU1", "AU2"]),
    "AU4 in rest, nod and shake clips": (STILL_BROWS, ["AU4"]),
    "smile in smile clips": ("smile.*", ["AU12"]),
    "smile in rest, nod and shake clips": (STILL_BROWS, ["AU12"]),
    "AU4 or AU1 in sad clips": ("sad.*", ["AU1", "AU4"]),
    "nod in nod clips": (".*nod", ["nod"]),
    "nod in the other clips": ("(?!.*nod).*", ["nod"]),
    "shake in shake clips": ("head_shake", ["shake"]),
    "shake in the other clips": ("(?!head_shake).*", ["shake"]),
}
OPENFACE_FRAMES = 3  # 0.1 s, the least that one of our own events lasts
RAISING = ("emphasis", "topics", "relative")


def matches(found: pd.DataFrame, marked: pd.DataFrame) -> dict[str, int]:
    """An event and a mark match, one to one, if they overlap. So an event that spans two marks hits one.

    A doubtful mark is not missed, and an event that matches only it is not false.
    """
    start, end = found[["start", "end"]].to_numpy(float).T[..., None]
    overlap = (start < marked["end"].to_numpy()) & (end > marked["start"].to_numpy())
    is_sure = (marked["sure"] == "yes").to_numpy()
    events, marks = linear_sum_assignment(overlap * (1 + 2 * is_sure), maximize=True)
    hit = overlap[events, marks]
    excused = (hit & ~is_sure[marks]).sum()
    return {"marked": is_sure.sum(), "found": len(found) - excused, "matched": hit.sum() - excused}


def with_rates(rows: list[dict[str, object]], by: list[str]) -> pd.DataFrame:
    sums = pd.DataFrame(rows).groupby(by, as_index=False, sort=False)[["marked", "found", "matched"]].sum()
    return sums.assign(precision=sums["matched"] / sums["found"], recall=sums["matched"] / sums["marked"])


def natural_matches(measured: Mapping[str, Measured], shared: Path) -> list[dict[str, object]]:
    """For each marked clip, of the four core actions and of blinks."""
    marks = pd.read_csv(shared / "natural/events.csv")
    marks["clip"] += marks["face"].map(lambda face: "" if pd.isna(face) else f"_{face:.0f}")
    blinks = pd.read_csv(MARKS).query("action == 'AU45'")
    cases = [(clip, code, marks) for code in CORE_ACTIONS for clip in MARKED_CLIPS]
    cases += [(clip, "AU45", blinks.dropna()) for clip in blinks["clip"].unique()]
    rows = []
    for clip, code, marked in cases:
        events, of_case = measured[clip].events, (marked["clip"] == clip) & (marked["action"] == code)
        rows.append({"clip": clip, "action": code} | matches(events[events["action"] == code], marked[of_case]))
    return rows


def speech(measured: Mapping[str, Measured]) -> pd.DataFrame:
    """By tenths of a second in the clips where it is marked, and by whole clips for the rest."""
    rows: list[dict[str, object]] = []
    for clip, marked in pd.read_csv(MARKS).query("action == 'speech'").groupby("clip"):
        times = np.concatenate([stretch.times[::3] for stretch in measured[clip].stretches])[:, None]
        said, found = (
            ((spans["start"].to_numpy(float) <= times) & (times <= spans["end"].to_numpy(float))).any(axis=1)
            for spans in (marked, measured[clip].events.query("action == 'speech'"))
        )
        rows.append({"by": "time", "marked": said.sum(), "found": found.sum(), "matched": (said & found).sum()})
    for clip, talking in pd.read_csv(TALKING).query("talking != 'partly'").to_numpy():
        if clip in measured:
            said, found = talking == "yes", (measured[clip].events["action"] == "speech").any()
            rows.append({"by": "clip", "marked": int(said), "found": int(found), "matched": int(said and found)})
    return with_rates(rows, ["by"])


def genki(folder: Path, work: Path) -> pd.DataFrame:
    """Whether each web photo's person smiles, as people labelled it. Photos in which no face is found are counted."""
    labels = pd.read_csv(folder / "labels.csv")
    tracks = Parallel(-1)(delayed(tracked_with)(folder / "photos" / file, None, None, work) for file in labels["file"])
    scores = pd.Series([frame_table(one, measure(one))["AU12"].item() if one else np.nan for one in tracks])
    right = ((scores >= 0.5) == labels["smile"])[scores.notna()]
    return pd.DataFrame([{"photos": len(labels), "scored": len(right), "right": right.mean()}])


def buhmap(folder: Path) -> pd.DataFrame:
    labels = pd.read_csv(folder / "labels.csv")
    found = pd.DataFrame(_actions_found(folder / f"tracks/{name}.csv") for name in labels["recording"])
    rows = []
    for check, (performed, actions) in CHECKS.items():
        shown = ~found[labels["performed"].str.fullmatch(performed)].map(set(actions).isdisjoint)
        shares = (
            shown.mean()
            if actions[0] in CORE_ACTIONS
            else shown.mean().drop(["AU columns only", "OpenFace's own calls"])
        )
        rows.append({"check": check, "clips": len(shown)} | shares.to_dict())
    return pd.DataFrame(rows)


def _actions_found(path: Path) -> dict[str, set[str]]:
    solid, table = track(path), pd.read_csv(path, skipinitialspace=True)
    calls = {code: table[f"AU{int(code[2:]):02}_c"].rolling(OPENFACE_FRAMES).min().max() for code in CORE_ACTIONS}
    with TemporaryDirectory() as folder:
        table.filter(regex=r"^(?![xyXYZ]_)").to_csv(bare := Path(folder) / path.name, index=False)
        intensities = track(bare)
    return {
        "AU columns only": set(measure(intensities).events["action"]),
        "3D columns": set(measure(solid).events["action"]),
        "2D columns only": set(measure(solid.only(solid.names, solid.source)).events["action"]),
        "OpenFace's own calls": {code for code, called in calls.items() if called > 0},
    }


def libras(folder: Path) -> pd.DataFrame:
    rows = []
    for (name, label), marked in pd.read_csv(folder / "intervals.csv").groupby(["recording", "label"]):
        if label in RAISING:
            events = measure(track(folder / f"{name}.csv")).events
            for code in ("AU1", "AU2"):
                found = events[events["action"] == code]
                rows.append({"sentences": label, "action": code} | matches(found, marked.assign(sure="yes")))
    return with_rates(rows, ["sentences", "action"])
