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
6, 7                `sampling`      A corpus, to matched sets of correctly coded clips
7                   `head_turns`    A parameter, to how much of it is a turn of the head
7                   `published`     The paper's own figures
7                   `tables`        Our results, to Tables 1-3 beside the published ones
                    `figures`       Each step, to a figure
=======  =========  ==============  =================================================================

Lengths are in eye distances of the standard face, and y runs down. Gentle Boost and the
RVM are in `brow_lib.learn`, and the paper's point detector and trackers in `brow_lib.tracking.classic`.
"""

from brow_lib.papers.valstar2006 import published, tables
from brow_lib.papers.valstar2006.classifiers import (
    fit_segment_models,
    fuse,
    gentle_rvm,
    judge_clips,
    judge_families,
    judge_segments,
    leave_people_out,
    plain_vote,
    weighted_sum,
    weighted_votes,
    with_verdicts,
)
from brow_lib.papers.valstar2006.detector import FEATURE_NAMES, detect_segments, frame_features
from brow_lib.papers.valstar2006.figures import draw_boundary, draw_classes, draw_counts, draw_detection, draw_votes
from brow_lib.papers.valstar2006.head_turns import against_head, describe_head
from brow_lib.papers.valstar2006.parameters import (
    FAMILIES,
    PARAMETER_NAMES,
    describe_corpus,
    describe_given_segments,
    describe_segments,
)
from brow_lib.papers.valstar2006.registration import (
    STANDARD_FACE,
    moving_average,
    referential_points,
    register,
    to_first_frame,
    to_standard_face,
)
from brow_lib.papers.valstar2006.sampling import coding_rates, correctly_coded, judge_matched, matched_sample
from brow_lib.papers.valstar2006.segments import BROW_ACTIONS, frames_of, runs_in_order
from brow_lib.papers.valstar2006.settings import BrowSettings
from brow_lib.papers.valstar2006.stills import detectors_by_person, read_stills, score_on_stills, training_clips
from brow_lib.papers.valstar2006.tables import action_shares, kept_parameters
from brow_lib.papers.valstar2006.training import adaptive_threshold, train_on_simulated

__all__ = [
    "BROW_ACTIONS",
    "FAMILIES",
    "FEATURE_NAMES",
    "PARAMETER_NAMES",
    "STANDARD_FACE",
    "BrowSettings",
    "action_shares",
    "adaptive_threshold",
    "against_head",
    "coding_rates",
    "correctly_coded",
    "describe_corpus",
    "describe_given_segments",
    "describe_head",
    "describe_segments",
    "detect_segments",
    "detectors_by_person",
    "draw_boundary",
    "draw_classes",
    "draw_counts",
    "draw_detection",
    "draw_votes",
    "fit_segment_models",
    "frame_features",
    "frames_of",
    "fuse",
    "gentle_rvm",
    "judge_clips",
    "judge_families",
    "judge_matched",
    "judge_segments",
    "kept_parameters",
    "leave_people_out",
    "matched_sample",
    "moving_average",
    "plain_vote",
    "published",
    "read_stills",
    "referential_points",
    "register",
    "runs_in_order",
    "score_on_stills",
    "tables",
    "to_first_frame",
    "to_standard_face",
    "train_on_simulated",
    "training_clips",
    "weighted_sum",
    "weighted_votes",
    "with_verdicts",
]
