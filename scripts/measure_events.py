"""Score the events found in BUHMAP and Libras: python scripts/measure_events.py BUHMAP_FOLDER LIBRAS_FOLDER"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from joblib import Parallel, delayed
from scipy.optimize import linear_sum_assignment

from brow_lib.actions.catalogue import CORE_ACTIONS
from brow_lib.actions.measure import measure
from brow_lib.io.tables import write_table
from brow_lib.tracking.sources import track

HOME = Path("data/events")
DROPPED = {"all columns": "^$", "3D columns only": r"^[xy]_\d", "2D columns only": r"^[XYZ]_\d"}
STILL_BROWS = "neutral|nod|head_shake"
# Each check: the clips by what was performed, and the actions of which any one counts.
CHECKS = {
    "raise in raise clips": ("raise", ["AU1", "AU2"]),
    "raise in rest, nod and shake clips": (STILL_BROWS, ["AU1", "AU2"]),
    "AU4 in rest, nod and shake clips": (STILL_BROWS, ["AU4"]),
    "smile in smile clips": ("smile", ["AU12"]),
    "smile in rest, nod and shake clips": (STILL_BROWS, ["AU12"]),
    "AU4 or AU1 in sad clips": ("sad", ["AU1", "AU4"]),
}
OPENFACE_FRAMES = 3  # 0.1 s, the least that one of our own events lasts
RAISING = ("emphasis", "topics", "relative")


def actions_found(path: Path) -> dict[str, set[str]]:
    table = pd.read_csv(path, skipinitialspace=True)
    found = {}
    with TemporaryDirectory() as scratch:
        for source, dropped in DROPPED.items():
            table.loc[:, ~table.columns.str.contains(dropped)].to_csv(copy := Path(scratch, path.name), index=False)
            found[source] = set(measure(track(copy)).events["action"])
    calls = {action: table[f"AU{int(action[2:]):02}_c"] for action in CORE_ACTIONS}
    found["OpenFace's own calls"] = {
        action for action, called in calls.items() if called.rolling(OPENFACE_FRAMES).min().max() > 0
    }
    return found


def buhmap(folder: Path) -> pd.DataFrame:
    labels = pd.read_csv(folder / "labels.csv")
    found = pd.DataFrame(
        Parallel(-1)(delayed(actions_found)(folder / f"tracks/{name}.csv") for name in labels["recording"])
    )
    rows = []
    for check, (performed, actions) in CHECKS.items():
        shown = ~found[labels["performed"].str.match(performed)].map(set(actions).isdisjoint)
        rows.append({"check": check, "clips": len(shown)} | shown.mean().to_dict())
    return pd.DataFrame(rows)


def libras(folder: Path) -> pd.DataFrame:
    """An event and a marked interval match, one to one, if they overlap. So an event that spans two hits one."""
    rows = []
    for (name, label), marked in pd.read_csv(folder / "intervals.csv").groupby(["recording", "label"]):
        if label in RAISING:
            events = measure(track(folder / f"{name}.csv")).events
            for action in ("AU1", "AU2"):
                start, end = events.loc[events["action"] == action, ["start", "end"]].to_numpy().T[..., None]
                overlap = (start < marked["end"].to_numpy()) & (end > marked["start"].to_numpy())
                matched = overlap[linear_sum_assignment(overlap, maximize=True)].sum()
                rows.append((label, action, len(marked), len(start), matched))
    sums = pd.DataFrame(rows, columns=["sentences", "action", "marked", "found", "matched"])
    sums = sums.groupby(["sentences", "action"], as_index=False).sum()
    return sums.assign(precision=sums["matched"] / sums["found"], recall=sums["matched"] / sums["marked"])


if __name__ == "__main__":
    for score, folder in zip((buhmap, libras), sys.argv[1:], strict=True):
        write_table(table := score(Path(folder)).round(3), HOME / f"{score.__name__}.csv")
        print(table.to_string(index=False))
