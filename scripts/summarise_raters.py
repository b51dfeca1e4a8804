"""Summarise how PEDFE's human raters did, from its owners' table: python scripts/summarise_raters.py PEDFE_FOLDER"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from brow_lib.io.manifests import read_manifest
from brow_lib.io.tables import write_table
from brow_lib.learn.intervals import estimate


def summarise(rows: pd.DataFrame) -> list[float]:
    return [
        len(rows),
        *estimate(rows, lambda draw: draw.groupby("label")["right"].mean().mean(), is_cross_validated=False),
    ]


def main(folder: Path) -> None:
    table = pd.read_csv(next(folder.rglob("Supplemental_Material_T1.csv")), index_col="PEDFE_code")
    clips = read_manifest("data/pedfe/manifest.csv")
    hits = clips["recording"].map(table["Hit rate Typo (%)"]) / 100  # "Typo" is the type: genuine or posed
    rows = []
    for judge, right in {"one rater": hits, "the raters' majority": (np.sign(hits - 0.5) + 1) / 2}.items():
        rated = clips[["subject", "label", "emotion"]].assign(right=right).dropna()
        rows += [
            (judge, emotion, *summarise(of_emotion))
            for emotion, of_emotion in [("all", rated), *rated.groupby("emotion")]
        ]
    figures = ["clips", "balanced_accuracy", "balanced_accuracy_low", "balanced_accuracy_high"]
    write_table(
        summary := pd.DataFrame(rows, columns=["method", "emotion", *figures]).round(3), Path("data/raters.csv")
    )
    print(summary.to_string(index=False))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
