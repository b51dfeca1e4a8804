"""Run both papers' own design, with a source for each class: python scripts/measure_two_sources.py BUHMAP_FOLDER

BUHMAP's posed clips are one class. The other is PEDFE's genuine clips or, as a control, its posed ones.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from brow_lib.experiment import Experiment
from brow_lib.io.tables import write_table
from brow_lib.papers.cohn2004.discriminant import judge_smiles
from brow_lib.papers.cohn2004.radius import describe_smiles
from brow_lib.papers.cohn2004.screening import screen, viewing_conditions
from brow_lib.papers.designs import score_draws
from brow_lib.papers.valstar2006.classifiers import judge_clips
from brow_lib.papers.valstar2006.parameters import describe_corpus
from brow_lib.papers.valstar2006.stills import detectors_by_person, read_stills, training_clips
from brow_lib.tracking.sources import track

SUMMARY = Path("data/two_sources.csv")
DESIGNS = {"two sources": "spontaneous", "two sources, both posed": "posed"}  # and the PEDFE clips of each
DRAWS = 3


def score_designs(
    buhmap: pd.DataFrame, pedfe: pd.DataFrame, judge: Callable[[pd.DataFrame], pd.DataFrame], paper: str
) -> list[dict[str, object]]:
    """PEDFE has more clips, so as many as BUHMAP's are drawn, several times. The counts are of the mean draw."""
    rows = []
    for design, label in DESIGNS.items():
        pool = pedfe[pedfe["label"] == label].assign(label="spontaneous")
        draws = [pool.sample(min(len(pool), len(buhmap)), random_state=draw) for draw in range(DRAWS)]
        verdicts = [judge(pd.concat([buhmap, draw], ignore_index=True)) for draw in draws]
        rows.append({"paper": paper, "design": design} | score_draws(verdicts))
    return rows


def main(folder: Path) -> None:
    pedfe = Experiment("data/pedfe/manifest.csv", "results", "brows")
    buhmap = pd.read_csv(folder / "labels.csv").assign(label="posed")
    tracks = pedfe.tracks | {name: track(folder / "tracks" / f"{name}.csv") for name in buhmap["recording"]}
    clips = pd.concat([pedfe.clips, buhmap], ignore_index=True)

    def by_source(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        in_buhmap = rows["recording"].isin(buhmap["recording"])
        return rows[in_buhmap], rows[~in_buhmap]

    # Both sources' people are dealt among the same detectors, so that no detector belongs to one class.
    stills = read_stills("data/stills/codes.csv", pedfe.clips)
    detectors = detectors_by_person(clips["subject"], *training_clips(stills, pedfe.tracks))
    brows = clips[clips["performed"].isna() | clips["performed"].str.contains("raise|brows")]
    segments = describe_corpus(brows, tracks, detectors)
    with_segments = brows[brows["recording"].isin(segments["recording"])]
    rows = score_designs(*by_source(with_segments), partial(judge_clips, segments=segments), "brows")

    screened = screen(viewing_conditions(clips, tracks)).query("usable")
    smiling = screened[(screened["emotion"] == "happiness") | screened["performed"].str.contains("smile")]
    smiles = describe_smiles(smiling, tracks).dropna(subset="amplitude")
    rows += score_designs(*by_source(smiles), judge_smiles, "smiles")
    write_table(pd.DataFrame(rows).round(3), SUMMARY)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
