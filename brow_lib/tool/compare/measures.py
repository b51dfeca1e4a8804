"""The measures that are compared, and one measure's test between two groups."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from brow_lib.tool.compare.differences import Contrast
from brow_lib.tool.compare.durations import Durations
from brow_lib.tool.compare.samples import Cells, Sample, compare_means, compare_rates

RATE = "per_minute"
AT_LEAST = "_at_least"  # after a duration's name, the column of how much was seen of one that was cut off at its end
_MAX_GAP_IN_ROOM = 0.1  # between the groups' chances of seeing an event to its end


@dataclass(frozen=True)
class Measure:
    name: str
    unit: str  # in which {level} is the action's own; empty for a share
    needs_phases: bool = False
    needs_rise: bool = False  # an event whose rise was cut off may have peaked unseen
    needs_end: bool = False  # events that were cut off lack it, or have less of it, and are not a random few

    @property
    def is_duration(self) -> bool:
        return self.unit == "s"


MEASURES = {
    RATE: Measure("rate", "per minute"),
    "duration": Measure("duration", "s"),
    "onset_duration": Measure("onset duration", "s", needs_phases=True),
    "apex_duration": Measure("apex duration", "s", needs_phases=True),
    "offset_duration": Measure("offset duration", "s", needs_phases=True, needs_end=True),
    "amplitude": Measure("amplitude", "{level}", needs_rise=True),
    "peak_speed": Measure("peak speed", "{level} per second", needs_end=True),
    "onset_speed": Measure("onset speed", "{level} per second", needs_phases=True),
    "offset_speed": Measure("offset speed", "{level} per second", needs_phases=True, needs_end=True),
    "intensity": Measure("intensity", "FACS grades", needs_rise=True),
    "asymmetry": Measure("asymmetry", "", needs_rise=True),
    "duchenne_share": Measure("Duchenne share", "", needs_rise=True),
}


class RateTest:
    name = "t test of rates, given their time"
    obstacle = ""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.test = compare_rates(sample)
        self.estimate = self.test
        self.events = sample.counts
        self.cells = sample.of_watched[sample.watched["seconds"].to_numpy() > 0]
        self.is_cut_off = sample.events["cut_off"].to_numpy() != "none"
        self.units_left_out = 0

    def interval(self) -> tuple[float, float]:
        return self.test.interval


class EventTest:
    """The test of a measure that each event has.

    Attributes
    ----------
    test, estimate : Contrast
        The first has the p value, and the second the values and their means. They differ only where durations were
        cut off.
    cells : Cells
        Those of the events that were tested.
    is_cut_off : ndarray of bool
        For each of the sample's events, whether an edge of what was seen hid this measure.
    obstacle : str
        Why the groups cannot be compared in it, if so.
    """

    def __init__(self, sample: Sample, measure: str) -> None:
        self.sample = sample
        values = sample.events[measure].to_numpy(float)
        self.is_cut_off = np.isnan(values) & (sample.events["cut_off"].to_numpy() != "none")
        if MEASURES[measure].needs_rise:
            self.is_cut_off = ~sample.events["is_rise_seen"].to_numpy(bool)
        is_lower_bound = np.zeros(len(values), bool)
        if MEASURES[measure].is_duration:
            at_least = sample.events[measure + AT_LEAST].to_numpy(float)
            is_lower_bound = np.isfinite(at_least)
            values = np.where(is_lower_bound, at_least, values)
        rows = sample.usable(np.isfinite(values))
        self.cells: Cells = sample.of_events[rows]
        self.events = self.cells.sums()
        self.units_left_out = len(np.unique(sample.of_events.cells[np.isfinite(values) & ~rows] // 2))

        self._durations = None
        self.name = "t test of people's means"
        if is_lower_bound[rows].any():
            self._durations = Durations(sample, rows, values[rows], is_lower_bound[rows])
            self.name = "t test of durations, some cut off"
            self.test = self._durations.test
        else:
            self.test = compare_means(sample, rows, values[rows])

        self.obstacle = ""
        if MEASURES[measure].needs_end and _gap_in_room(sample) > _MAX_GAP_IN_ROOM:
            self.obstacle = "one group left its events less time to end, so its long ones lack this measure"
            self.test = Contrast(np.full(self.events.shape, np.nan), np.zeros(self.events.shape))

    @cached_property
    def estimate(self) -> Contrast:
        return self._durations.estimate if self._durations and np.isfinite(self.test.p) else self.test

    def interval(self) -> tuple[float, float]:
        return self._durations.interval() if self._durations and np.isfinite(self.test.p) else self.test.interval


def run_test(sample: Sample, measure: str) -> RateTest | EventTest:
    return RateTest(sample) if measure == RATE else EventTest(sample, measure)


def _gap_in_room(sample: Sample) -> float:
    """How much likelier the same events are to be cut off in one group's time than in the other's.

    That is a fact of the design, where the share that was cut off would also follow a true difference in length.
    """
    lengths = np.fmax(*(sample.events[name].to_numpy(float) for name in ("duration", "duration" + AT_LEAST)))
    lengths = lengths[np.isfinite(lengths)]
    if not len(lengths) or not sample.seconds.any(axis=0).all():
        return 0.0
    typical = np.quantile(lengths, np.linspace(0.05, 0.95, 10))
    chances = []
    for is_b in (False, True):
        seconds, room_after = np.vstack(sample.watched["spans"].to_numpy()[sample.of_watched.is_b == is_b]).T
        too_late = np.clip(typical[:, None] - room_after, 0, seconds)
        chances.append(too_late.sum(axis=1).mean() / seconds.sum())
    return float(abs(chances[1] - chances[0]))
