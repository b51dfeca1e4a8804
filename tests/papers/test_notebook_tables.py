import numpy as np
import pandas as pd
import pytest

from brow_lib.papers.designs import score_design, table_of_contrasts
from brow_lib.papers.valstar2006.tables import table3
from brow_lib.show.plots import as_in_a_paper


def test_tables_print_as_in_a_paper():
    table = pd.DataFrame(
        {
            "clips": [266.0, np.nan],
            "rate": [0.5, 1.0],
            "rate_low": [0.41234, np.nan],
            "rate_high": [0.6, np.nan],
            "slopes_p": [1e-9, 0.04],
            "nothing": np.nan,
        }
    )
    printed = {"clips": ["266", ""], "rate": ["0.50 (0.41 to 0.60)", "1.00"], "slopes p": ["< 0.001", "0.04"]}
    assert as_in_a_paper(table, digits=2).to_dict("list") == printed
    assert as_in_a_paper(table.T, digits=2, by_row=True).T.to_dict("list") == printed


def papers_verdicts():
    """The counts of the brow paper's Table 3."""
    outcomes = {
        ("spontaneous", "spontaneous"): 58,
        ("spontaneous", "posed"): 12,
        ("posed", "posed"): 109,
        ("posed", "spontaneous"): 5,
        ("posed", "undetermined"): 78,
    }
    rows = pd.DataFrame([pair for pair, count in outcomes.items() for _ in range(count)], columns=["label", "verdict"])
    return rows.assign(subject=rows.index % 20, vote=rows["verdict"])


def test_the_papers_counts_give_its_table_3():
    table = table3(papers_verdicts()).dropna(subset="published")
    assert len(table) == 10
    assert table["measured"].to_numpy() == pytest.approx(table["published"].to_numpy(), abs=0.001)


def test_a_design_is_scored_on_the_clips_with_a_verdict():
    row = score_design(papers_verdicts())
    assert (row["clips"], row["posed"], row["spontaneous"], row["people"]) == (262, 114, 70, 20)
    assert row["balanced_accuracy_low"] < row["balanced_accuracy"] == pytest.approx(0.892, abs=0.001)


def test_a_contrast_is_found_only_if_its_interval_clears_chance():
    labels = np.tile(["posed", "spontaneous"], 100)
    sizes = np.repeat([-1.0, 1.0], 100)
    clips = pd.DataFrame({"subject": np.arange(200) // 10, "label": labels, "planted_onset": sizes})
    clear = clips.assign(contrast=1, verdict=labels, planted_amplitude=sizes + 2 * (labels == "posed"))
    absent = clips.assign(contrast=0, verdict="posed", planted_amplitude=sizes)
    table = table_of_contrasts(pd.concat([clear, absent]))
    assert table["found"].tolist() == [True, False]
    assert table["amplitude_d"].tolist() == pytest.approx([2, 0], abs=0.02)
