"""Every choice that the smile paper made or left open."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from brow_lib.papers.settings import PaperSettings


@dataclass(frozen=True)
class SmileSettings(PaperSettings):
    """The settings of notebook 7. Each stands, in capitals, in its parameter cell.

    Parameters
    ----------
    frame_rate : float
        Frames a second. The paper's is 30, and the smoother's reach is counted in frames.
    lip_corner : {"right", "left"}
        The person's lip corner that is followed. The paper's is the right.
    smoother : {"T4253H", "mean", "none"}
        The paper's, a mean of five frames, or none.
    onset : {"longest", "largest"}
        Which unbroken increase of the radius is the onset. The paper's is the longest.
    least_amplitude : float
        Mouth widths by which an onset must rise. On still faces, noise makes rises of up to half of the default.
    least_speed : float
        Mouth widths a second that count as an increase: a fiftieth of a pixel a frame on a mouth 60 pixels wide.
    most_head_angle : float
        Degrees of yaw or pitch from the camera, in the median, beyond which a clip is set aside.
    most_head_range : float
        The same for the degrees of yaw or pitch within the clip.
    most_start_width : float
        The same for the first frame's mouth width over the person's usual one: such a clip begins mid-smile.
        These three limits were fixed before any result was seen.
    priors : {"proportional", "equal"}
        The discriminant's prior probabilities of the two kinds of smile.
    """

    frame_rate: float = 30.0
    lip_corner: Literal["right", "left"] = "right"
    smoother: Literal["T4253H", "mean", "none"] = "T4253H"
    onset: Literal["longest", "largest"] = "longest"
    least_amplitude: float = 0.01
    least_speed: float = 0.01
    most_head_angle: float = 30.0
    most_head_range: float = 15.0
    most_start_width: float = 1.08
    priors: Literal["proportional", "equal"] = "proportional"

    _may_be_zero = ("least_amplitude", "least_speed")
    other_readings: ClassVar[Mapping[str, Sequence[Any]]] = {
        "frame_rate": [15],
        "lip_corner": ["left"],
        "smoother": ["mean", "none"],
        "onset": ["largest"],
        "least_amplitude": [0, 0.03],
        "least_speed": [0],
        "most_head_angle": [15],
        "most_head_range": [8, math.inf],
        "most_start_width": [1.03, math.inf],
        "priors": ["equal"],
    }


OUR_READING = SmileSettings()
