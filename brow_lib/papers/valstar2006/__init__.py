"""Valstar, Pantic, Ambadar and Cohn (2006): posed or spontaneous, from the timing of brow actions.

=======  =========  ==============  =================================================================
Section  Equations  Module          From what, to what
=======  =========  ==============  =================================================================
                    `settings`      Every choice that the paper made or left open
2                   `registration`  A track, to eight points without the head's motion
3        1-4        `detector`      Those points, to 144 features a frame, and to AUs and their phases
3                   `training`      Coded frames, to that detector and its adaptive threshold
3                   `stills`        Coded stills, which stand in for FACS-coded video, to detectors
3                   `segments`      Each frame's phase, to a table of temporal segments
4        5-15       `parameters`    A segment, to its 62 mid-level parameters
5, 7     16         `classifiers`   Parameters, to each segment's probability, and to one verdict a clip
7                   `published`     The paper's own figures
7                   `tables`        Our results, to Tables 1-3 beside the published ones
                    `figures`       Each step, to a figure
=======  =========  ==============  =================================================================

Lengths are in eye distances of the standard face, and y runs down. Gentle Boost and the
RVM are in `brow_lib.learn`, and the paper's point detector and trackers in `brow_lib.tracking.classic`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submodules=["published", "tables"],
    submod_attrs={
        "classifiers": [
            "fit_segment_models",
            "fuse",
            "gentle_rvm",
            "judge_clips",
            "judge_segments",
            "leave_people_out",
            "plain_vote",
            "weighted_sum",
            "weighted_votes",
        ],
        "detector": ["FEATURE_NAMES", "detect_segments", "frame_features"],
        "figures": ["draw_boundary", "draw_classes", "draw_counts", "draw_detection", "draw_votes"],
        "parameters": ["FAMILIES", "PARAMETER_NAMES", "describe_corpus", "describe_segments"],
        "registration": [
            "STANDARD_FACE",
            "referential_points",
            "register",
            "moving_average",
            "to_first_frame",
            "to_standard_face",
        ],
        "segments": ["BROW_ACTIONS", "correctly_coded", "frames_of", "runs_in_order"],
        "settings": ["BrowSettings"],
        "stills": ["detectors_by_person", "read_stills", "score_on_stills", "training_clips"],
        "tables": ["action_shares", "kept_parameters"],
        "training": ["adaptive_threshold", "train_on_simulated"],
    },
)
