"""Cohn and Schmidt (2004): posed or spontaneous, from the timing of a smile.

=======  ================  ==============  ==========================================================
Section  Gives             Module          What it does
=======  ================  ==============  ==========================================================
                           `settings`      Every choice that the paper made or left open
2.2.1                      `screening`     Sets aside covered and turned faces
2.2.2    Equation 2.1      `radius`        The lip corner's radius, smoothed by T4253H, and its phases
3.1      Fig. 3            `emg`           The muscle's onset against the visible one
3.2      Table 1, Fig. 4   `statistics`    t tests, regressions and Wilks' lambda
3.2      Tables 2 and 3    `discriminant`  Linear discriminant analysis, leaving one person out
3.2      Table 1           `control`       The paper's own difference, added to real tracks
3                          `published`     The paper's own figures
3.2      Tables 1-3        `tables`        Our results beside the published ones
=======  ================  ==============  ==========================================================

Lengths are in widths of the mouth in the first frame, and times in seconds.
"""

from brow_lib.papers.cohn2004 import published, statistics, tables
from brow_lib.papers.cohn2004.control import draw_published_smiles, plant_published_smiles
from brow_lib.papers.cohn2004.discriminant import (
    MEASURES,
    draw_separate_groups,
    judge_smiles,
    judge_tracks,
    leave_people_out,
)
from brow_lib.papers.cohn2004.emg import compare_onsets, draw_emg, emg_envelope, emg_onset
from brow_lib.papers.cohn2004.radius import describe_smile, describe_smiles, phases_of, radius_of, raw_radius_of
from brow_lib.papers.cohn2004.screening import screen, still_stretches, viewing_conditions
from brow_lib.papers.cohn2004.settings import SmileSettings

__all__ = [
    "MEASURES",
    "SmileSettings",
    "compare_onsets",
    "describe_smile",
    "describe_smiles",
    "draw_emg",
    "draw_published_smiles",
    "draw_separate_groups",
    "emg_envelope",
    "emg_onset",
    "judge_smiles",
    "judge_tracks",
    "leave_people_out",
    "phases_of",
    "plant_published_smiles",
    "published",
    "radius_of",
    "raw_radius_of",
    "screen",
    "statistics",
    "still_stretches",
    "tables",
    "viewing_conditions",
]
