"""A small corpus with a planted difference between posed and spontaneous."""

import numpy as np
import pandas as pd
from faces import face

from brow_lib.io.points_files import write_points


def expression(posed, rng):
    """Posed is planted as large and quick."""
    size, onset = rng.uniform(0.9, 1.1, 2) * ((0.14, 0.3) if posed else (0.08, 0.7))
    middle = rng.uniform(0.7, 1.2)
    bounds = (middle - onset / 2, middle + onset / 2, 1.9, 2.4)
    return face([("raise", size, bounds), ("smile", size, bounds)], 3, seed=rng.integers(10**6)), bounds


def write_corpus(folder, people=4, marks=None):
    """`marks` gives a clip's annotations from its four phase bounds."""
    rng, rows = np.random.default_rng(0), []
    for person in range(people):
        for number, label in enumerate(["posed", "spontaneous"] * 2):
            track, bounds = expression(label == "posed", rng)
            write_points(track, folder / (name := f"{person}_{number}.csv"))
            rows.append({"path": name, "subject": person, "label": label})
            if marks:
                pd.DataFrame(marks(bounds)).to_csv(folder / f"marks_{name}", index=False)
                rows[-1]["annotations"] = f"marks_{name}"
    pd.DataFrame(rows).to_csv(folder / "manifest.csv", index=False)
    return folder / "manifest.csv"
