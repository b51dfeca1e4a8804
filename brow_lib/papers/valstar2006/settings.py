"""Every choice that the brow paper made or left open."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

from brow_lib.core.errors import BrowError
from brow_lib.papers.settings import PaperSettings


@dataclass(frozen=True)
class BrowSettings(PaperSettings):
    """The settings of notebooks 1-5. Each stands, in capitals, in the parameter cell of the first that uses it.

    Parameters
    ----------
    frame_rate : float
        Frames a second. The parameters count frames, so all clips are brought to one rate; the paper gives none.
    smoothing_frames : int
        The odd number of frames over which each point is averaged. The paper's is 5, and 1 is no smoothing.
    first_brow : {"right", "left"}
        The person's brow on which P1 and P2 lie. The paper does not say.
    differences : {"backward", "central"}
        How a feature's derivative is taken.
    detector_rounds : int
        The rounds of Gentle Boost that pick each SVM's features.
    svm_cost : float
        The SVMs' C. It and the rounds were chosen on PEDFE's stills, without a look at posed and spontaneous.
    threshold : {"robust", "literal"}
        The adaptive threshold with the clips whose AU was missed set aside, or just as the paper writes it.
    vote_frames : int
        The odd number of frames over which the votes on a frame's phase are pooled. The paper's is 1.
    maxima : {"magnitude", "signed"}
        What the maximum in equations 5 and 7 is of.
    tied_order : {"shared", "separate"}
        Whether segments that start together share a place in the order of equation 15.
    screening : {"none", "correct"}
        Whether all clips are judged or, as in the paper, only those whose AUs were coded correctly.
    ranking_rounds : int
        The rounds of Gentle Boost that rank a segment's parameters.
    parameters_kept : tuple of int
        The numbers of parameters among which each training fold chooses. The paper kept 1 to 14. A fold can keep
        no more than Gentle Boost has ranked.
    kernel_widths : tuple of float
        The RVM's gamma, times the number of parameters, among which each training fold chooses. Larger is narrower.
    confidence : {"margin", "probability"}
        The confidence in equation 16: |2P - 1|, or the probability of the class that was chosen.
    """

    frame_rate: float = 25.0
    smoothing_frames: int = 5
    first_brow: Literal["right", "left"] = "right"
    differences: Literal["backward", "central"] = "backward"
    detector_rounds: int = 20
    svm_cost: float = 0.5
    threshold: Literal["robust", "literal"] = "robust"
    vote_frames: int = 5
    maxima: Literal["magnitude", "signed"] = "magnitude"
    tied_order: Literal["shared", "separate"] = "shared"
    screening: Literal["none", "correct"] = "none"
    ranking_rounds: int = 100
    parameters_kept: tuple[int, ...] = (1, 2, 4, 7, 14, 28, 62)
    kernel_widths: tuple[float, ...] = (0.1, 0.3, 1.0)
    confidence: Literal["margin", "probability"] = "margin"

    other_readings: ClassVar[Mapping[str, Sequence[Any]]] = {
        "frame_rate": [30],
        "smoothing_frames": [1, 9],
        "first_brow": ["left"],
        "differences": ["central"],
        "threshold": ["literal"],
        "vote_frames": [1],
        "maxima": ["signed"],
        "tied_order": ["separate"],
        "screening": ["correct"],
        "parameters_kept": [2, 14],
        "kernel_widths": [0.1, 3],
        "confidence": ["probability"],
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("smoothing_frames", "vote_frames"):
            if getattr(self, name) % 2 == 0:
                raise BrowError(f"{name} is an odd number, so that its window is centred on a frame")

    def to_the_letter(self) -> Self:
        """These settings with each of our departures from the paper's text undone."""
        return replace(self, threshold="literal", vote_frames=1, maxima="signed", screening="correct")


OUR_READING = BrowSettings()
