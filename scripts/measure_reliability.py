"""Track each PEDFE smile from two placings of the points: python scripts/measure_reliability.py PEDFE_FOLDER"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from brow_lib.core.parallel import run_each
from brow_lib.io.corpora import pedfe
from brow_lib.io.tables import write_table
from brow_lib.io.video import Video
from brow_lib.papers.cohn2004.radius import radius_of
from brow_lib.tracking.flow_tracker import FlowTracker
from brow_lib.tracking.mesh import VIEW_EYE_DISTANCE, VIEW_SIZE, Sighting
from brow_lib.tracking.people import follow_face

SCATTER = 0.03  # eye distances along each axis: about two pixels, and more than the mesh differs from the London marks


def correlate(path: Path, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)

    def misplace(sighting: Sighting) -> np.ndarray:
        eye_distance = sighting.mesh.view.side * VIEW_EYE_DISTANCE / VIEW_SIZE
        return sighting.mesh.points[:10, :2] + rng.normal(0, SCATTER * eye_distance, (10, 2))

    radii = [pd.Series(*radius_of(follow_face(Video(path), FlowTracker(), misplace))[::-1]) for _ in range(2)]
    return {"correlation": radii[0].corr(radii[1]), "radius_range": np.mean([np.ptp(radius) for radius in radii])}


def main(folder: Path) -> None:
    smiles = pedfe(folder).query("emotion == 'happiness'")["path"]
    results = run_each(correlate, {path.stem: (path, seed) for seed, path in enumerate(smiles)}, progress=True)
    table = pd.DataFrame.from_dict(results, orient="index").round(4).reset_index(names="recording")
    write_table(table, Path("data/smile_reliability.csv"))
    print(table.describe())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
