"""Whatever is done to a study, in whatever order, no edit or result is lost or given to another recording."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp
from unittest.mock import patch

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from studies import add_frown, raises, table

import brow_lib
from brow_lib.study.coding import change_marks
from brow_lib.study.marks import Mark
from brow_lib.study.study import Study

PLACES = st.sampled_from(["a/p01.csv", "b/p01.csv", "a/p02.csv", "b/anna.csv"])
PICK = st.integers(0, 5)
ENDS = st.sampled_from([None, 4.5, 5.5])


class Killed(BaseException):
    pass


@dataclass
class Recording:
    number: int
    path: Path | None
    name: str = ""
    frowns: list[float] = field(default_factory=list)

    @property
    def raised(self):
        """Each recording is known by when its brows rise."""
        return 0.6 + 0.3 * self.number


class AnySequence(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(mkdtemp())
        self.out, self.recordings, self.saved = self.root / "out", [], {}

    def teardown(self):
        shutil.rmtree(self.root)

    def present(self):
        return [own for own in self.recordings if own.path]

    def named(self):
        return [own for own in self.recordings if own.name]

    def vacate(self, place):
        for own in self.present():
            own.path = None if own.path == self.root / place else own.path
        (self.root / place).parent.mkdir(exist_ok=True)
        return self.root / place

    @initialize()
    def begin(self):
        self.add("a/p01.csv")
        self.analyse(0, None, False)

    @precondition(lambda self: len(self.recordings) < 6)
    @rule(place=PLACES)
    def add(self, place):
        self.recordings.append(new := Recording(len(self.recordings), self.vacate(place)))
        raises(new.path, [new.raised], seconds=6)

    @rule(pick=PICK, place=PLACES)
    def rename(self, pick, place):
        own = self.present()[pick % len(self.present())]
        path, own.path = own.path, None
        own.path = path.replace(self.vacate(place))

    @rule(pick=PICK, place=st.sampled_from(["elan", "review"]))
    def edit(self, pick, place):
        own, study = self.named()[pick % len(self.named())], Study(self.out)
        if len(own.frowns) < 4:
            own.frowns.append(start := round(0.05 * own.number + len(own.frowns), 2))
            entry = study.entry(own.name)
            if place == "elan":
                add_frown(self.out / entry.elan, start)
            else:
                change_marks(study, entry, add=[Mark("AU4", start, start + 0.4)])
            self.saved[entry.elan] = (self.out / entry.elan).read_bytes()

    @rule(pick=PICK, end=ENDS, everything=st.booleans())
    def analyse(self, pick, end, everything):
        chosen = self.present() if everything else [self.present()[pick % len(self.present())]]
        result = brow_lib.analyze([own.path for own in chosen], self.out, end=end, jobs=1)
        assert set(result.recordings["status"]) == {"ok"} and not result.left
        for own, name in zip(chosen, result.recordings["recording"], strict=True):
            assert own.name in ("", name)
            own.name = name
        self.check_tables(chosen)

    @rule(moves=st.sampled_from(range(0, 40)), end=ENDS)
    def kill(self, moves, end):
        """Every file arrives by a rename. A killed process does nothing more, so it clears nothing up either."""
        tried, replace, rmtree = [], os.replace, shutil.rmtree

        def move(*paths):
            tried.append(paths)
            if len(tried) > moves:
                raise Killed
            replace(*paths)

        def clear_up(*given, **how):
            if len(tried) <= moves:
                rmtree(*given, **how)

        with patch("os.replace", move), patch("shutil.rmtree", clear_up), suppress(Killed):
            brow_lib.analyze([own.path for own in self.present()], self.out, end=end, jobs=1)

    @invariant()
    def edited_files_are_untouched(self):
        assert self.saved == {name: (self.out / name).read_bytes() for name in self.saved}

    @invariant()
    def no_result_is_lost(self):
        assert {own.name for own in self.named()} <= set(table(self.out, "events")["recording"])

    def check_tables(self, just_analysed):
        events = table(self.out, "events")
        raised = events.query("action == 'AU1'")
        assert raised["recording"].is_unique and raised["start"].round(1).is_unique
        for own in self.named():
            starts = events[events["recording"] == own.name].groupby("action")["start"].agg(list)
            assert abs(starts["AU1"][0] - own.raised) < 0.1
            frowns = starts.get("AU4", [])
            # The edits of a recording that cannot be reached wait in its ELAN file.
            assert frowns == own.frowns[: None if own in just_analysed else len(frowns)]


TestAnySequence = AnySequence.TestCase
TestAnySequence.settings = settings(max_examples=8, stateful_step_count=12, phases=[Phase.generate])
