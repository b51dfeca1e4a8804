"""Summaries and synchrony, against values worked out by hand."""

import numpy as np
import pandas as pd
import pytest

from brow_lib.tool.actions.event_tables import EVENT_COLUMNS
from brow_lib.tool.study.scores import Findings
from brow_lib.tool.study.summary import summary_table, watched_spans
from brow_lib.tool.study.synchrony import Partner, synchrony_rows


def events(face, rows):
    table = pd.DataFrame(rows, columns=["face", "action", "start", "end", "duchenne"][: len(rows[0])])
    table = table.assign(recording="talk", duration=table["end"] - table["start"], cut_off="none")
    return table[table["face"] == face].reindex(columns=["recording", "face", *EVENT_COLUMNS])


def test_a_brow_raise_counts_once_and_smiles_by_their_kind():
    raises = [
        (1, "AU1", 1, 3, ""),
        (1, "AU2", 2, 4, ""),
        (1, "AU1", 3.5, 5, ""),
        (1, "AU2", 8, 9, ""),
        (2, "AU1", 2, 3, ""),
    ]
    smiles = [(1, "AU12", 10, 12, "yes"), (1, "AU12", 13, 14, "no"), (1, "AU12", 15, 16, "no"), (2, "AU12", 1, 2, "")]
    whole = dict.fromkeys(("AU1", "AU2", "AU12"), ((0, 60),))
    seen = {1: whole | {"AU6": [(0, 30)]}, 2: whole}
    found = {face: Findings({}, (0, 60), events(face, raises + smiles), None, seen[face]) for face in seen}
    summary = pd.concat(
        {face: summary_table(one.events, watched_spans(one, ())).set_index("action") for face, one in found.items()}
    )
    figures = summary[["count", "per_minute", "share"]].astype(float)
    assert figures.loc[1, "brow_raise"].tolist() == pytest.approx([2, 2, 5 / 60], abs=1e-4)
    assert figures.loc[1, "duchenne_smile"].tolist() == pytest.approx([1, 2, 2 / 30], abs=1e-4)
    assert figures.loc[(1, "non_duchenne_smile"), "count"] == 2
    assert figures.loc[(2, "brow_raise"), "count"] == 1
    assert figures.loc[2, "duchenne_smile"].isna().all()


def pair_row(rows, seen_b=((0, 100),)):
    seen = {1: [(0, 100)], 2: seen_b}
    return pd.Series(
        next(synchrony_rows(*(Partner.of("talk", face, events(face, rows), {"AU12": seen[face]}) for face in seen)))
    )


def test_time_together_chance_and_lead():
    row = pair_row(
        [(1, "AU12", 10, 14), (2, "AU12", 9, 12), (1, "AU12", 40, 46), (2, "AU12", 39.4, 41.4), (2, "AU12", 70, 75)]
    )
    figures = row[["seconds_a", "seconds_b", "together", "chance_together", "paired_onsets", "leader", "lag"]]
    assert figures.tolist() == pytest.approx([10, 10, 3.4, 10 * 10 / 100, 2, 2, -0.8])


def test_only_time_in_which_both_were_seen_counts():
    row = pair_row([(1, "AU12", 10, 20), (2, "AU12", 15, 20), (1, "AU12", 60, 70)], [(0, 50)])
    assert row[["seconds_seen", "seconds_a", "together", "chance_together"]].tolist() == pytest.approx([50, 10, 5, 1])


def test_a_planted_link_is_found_and_strangers_show_none():
    rng, strangers = np.random.default_rng(0), []

    def smiles(face, starts):
        return [(face, "AU12", start, start + 1.5) for start in starts]

    def starts():
        return np.sort(rng.choice(48, 8, replace=False)) * 2 + rng.uniform(0, 2)

    for _ in range(100):
        strangers.append(pair_row([*smiles(1, starts()), *smiles(2, starts())])["p_together"])
    assert np.mean(np.array(strangers) <= 0.05) <= 0.1
    assert 0.4 < np.mean(strangers) < 0.65
    first = starts()
    assert pair_row([*smiles(1, first), *smiles(2, first + 0.3)])["p_together"] < 0.02
