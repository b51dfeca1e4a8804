"""The shipped model's verdicts on footage from outside its lab: python scripts/measure_elsewhere.py SHARED_FOLDER"""

import sys
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

from brow_lib.core.verdicts import LABELS
from brow_lib.io.tables import write_table
from brow_lib.tool.verdicts.model_files import load_model
from brow_lib.tracking.sources import track

TALK = "talk|speech|debate|argument|chatting"  # words in the natural clips' descriptions


def judged(path: Path) -> dict[str, bool]:
    verdict = load_model().judge_track(track(path))
    return {"with_probability": pd.notna(verdict.p_spontaneous)} | {label: verdict.label == label for label in LABELS}


def main(shared: Path) -> None:
    natural = pd.read_csv(shared / "natural/clips.csv")
    talking = natural["clip"][natural["description"].str.contains(TALK)]
    sets = {
        "BUHMAP, all posed": sorted((shared / "buhmap/tracks").iterdir()),
        "KRSL, signers' grammar": sorted((shared / "krsl/tracks").iterdir()),
        "natural clips of people talking": [shared / f"natural/clips/{clip}.mp4" for clip in talking],
    }
    rows = [
        {"footage": name, "clips": len(paths)} | dict(pd.DataFrame(Parallel(-1)(map(delayed(judged), paths))).sum())
        for name, paths in sets.items()
    ]
    write_table(table := pd.DataFrame(rows), Path("data/model/elsewhere.csv"))
    print(table.to_string(index=False))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
