"""How often `compare` finds what is not there: python scripts/measure_comparisons.py WORK_FOLDER

It analyses PEDFE's committed tracks into the work folder, shuffles the labels, and writes data/comparisons.csv.
"""

import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import brow_lib
from brow_lib.io.tables import write_table
from brow_lib.tool.compare.comparing import differences_between_groups, person_means
from brow_lib.tool.compare.observations import Observations, observe

ROOT = Path(__file__).parents[1]
RUNS, ALPHA = 200, 0.05


def shuffled(observed: Observations, people: int, is_within: bool, random: np.random.Generator) -> Observations:
    """Some people, with the labels shuffled among each one's clips, or with half of the people in each group."""
    clips = observed.watched.drop_duplicates("place").set_index("place")
    chosen = random.permutation(clips["subject"].unique())[:people]
    clips = clips[clips["subject"].isin(chosen)]
    if is_within:
        groups = clips.groupby("subject")["group"].transform(lambda labels: random.permutation(labels.to_numpy()))
    else:
        groups = clips["subject"].map({name: observed.groups[place % 2] for place, name in enumerate(chosen)})
    events, watched = (
        table.assign(group=table["place"].map(groups)).dropna(subset="group")
        for table in (observed.events, observed.watched)
    )
    return replace(observed, events=events, watched=watched)


def false_findings(observed: Observations, people: int, is_within: bool, runs: int = RUNS) -> dict[str, object]:
    random, tables = np.random.default_rng(people), []
    for _ in range(runs):
        sample = shuffled(observed, people, is_within, random)
        tables.append(differences_between_groups(person_means(sample, list(sample.events["action"].unique())), sample))
    p = pd.concat(tables)["p"].dropna()
    return {
        "design": tables[0]["design"][0],
        "people": people,
        "runs": runs,
        "tests_a_run": round(len(p) / runs),
        "tests_under_alpha": (p < ALPHA).mean(),
        "runs_with_a_finding": np.mean([(table["p_adjusted"] < ALPHA).any() for table in tables]),
    }


def main(work: Path) -> None:
    study = brow_lib.analyze(manifest=ROOT / "data/pedfe/manifest.csv", output=work / "pedfe study").study
    observed = replace(observe(study, "label"), faces=[])
    rows = Parallel(-1)(delayed(false_findings)(observed, *case) for case in product((8, 40), (True, False)))
    write_table(table := pd.DataFrame(rows).round(3), ROOT / "data/comparisons.csv")
    print(table.to_string(index=False))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
