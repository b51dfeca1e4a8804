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
3                          `published`     The paper's own figures
3.2      Tables 1-3        `tables`        Our results beside the published ones
=======  ================  ==============  ==========================================================

Lengths are in widths of the mouth in the first frame, and times in seconds.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submodules=["published", "statistics", "tables"],
    submod_attrs={
        "discriminant": ["MEASURES", "draw_separate_groups", "judge_smiles", "judge_tracks", "leave_people_out"],
        "emg": ["compare_onsets", "draw_emg", "emg_envelope", "emg_onset"],
        "radius": [
            "describe_smile",
            "describe_smiles",
            "phases_of",
            "radius_of",
            "raw_radius_of",
        ],
        "screening": ["screen", "still_stretches", "viewing_conditions"],
        "settings": ["SmileSettings"],
    },
)
