"""Whatever is done to a study, in whatever order, no edit or result is lost or given to another recording."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from unittest.mock import patch

import pandas as pd
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from studies import add_frown, pair, raises, table

import brow_lib
from brow_lib.core.parallel import run_each
from brow_lib.tool.events import Event
from brow_lib.tool.study.editing import change_marks
from brow_lib.tool.study.screening import pick_face, set_exclusion
from brow_lib.tool.study.store import Study

pytestmark = pytest.mark.slow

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
        return [one for one in self.recordings if one.path]

    def named(self):
        return [one for one in self.recordings if one.name]

    def vacate(self, place):
        for one in self.present():
            one.path = None if one.path == self.root / place else one.path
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
        one = self.present()[pick % len(self.present())]
        path, one.path = one.path, None
        one.path = path.replace(self.vacate(place))

    @rule(pick=PICK, place=st.sampled_from(["elan", "review"]))
    def edit(self, pick, place):
        one, study = self.named()[pick % len(self.named())], Study(self.out)
        if len(one.frowns) < 4:
            one.frowns.append(start := round(0.05 * one.number + len(one.frowns), 2))
            face = study.face(one.name)
            if place == "elan":
                add_frown(self.out / face.elan, start)
            else:
                change_marks(study, face, add=[Event("AU4", start, start + 0.4)])
            self.saved[face.elan] = (self.out / face.elan).read_bytes()

    @rule(pick=PICK, end=ENDS, everything=st.booleans())
    def analyse(self, pick, end, everything):
        chosen = self.present() if everything else [self.present()[pick % len(self.present())]]
        result = brow_lib.analyze([one.path for one in chosen], self.out, end=end, jobs=1)
        assert set(result.recordings["status"]) == {"ok"}
        assert not result.left
        for one, name in zip(chosen, result.recordings["recording"], strict=True):
            assert one.name in ("", name)
            one.name = name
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
            brow_lib.analyze([one.path for one in self.present()], self.out, end=end, jobs=1)

    @invariant()
    def edited_files_are_untouched(self):
        assert self.saved == {name: (self.out / name).read_bytes() for name in self.saved}

    @invariant()
    def no_result_is_lost(self):
        assert {one.name for one in self.named()} <= set(table(self.out, "events")["recording"])

    def check_tables(self, just_analysed):
        events = table(self.out, "events")
        raised = events.query("action == 'AU1'")
        assert raised["recording"].is_unique
        assert raised["start"].round(1).is_unique
        for one in self.named():
            starts = events[events["recording"] == one.name].groupby("action")["start"].agg(list)
            assert abs(starts["AU1"][0] - one.raised) < 0.1
            frowns = starts.get("AU4", [])
            # The edits of a recording that cannot be reached wait in its ELAN file.
            assert frowns == one.frowns[: None if one in just_analysed else len(frowns)]


TestAnySequence = AnySequence.TestCase
TestAnySequence.settings = settings(max_examples=8, stateful_step_count=12, phases=[Phase.generate])


PEOPLE = {"anna": 1, "ben": 2}  # the second at which each raises the brows in `pair`


class AnyDesign(RuleBasedStateMachine):
    """A sheet, trials and options change. The study must equal one that is built afresh from the last of them."""

    def __init__(self):
        super().__init__()
        self.root = Path(mkdtemp())
        self.out, self.is_mirrored, self.frowns = self.root / "out", False, {}
        self.solo = {"end": "", "neutral": "", "group": "control"}
        self.people, self.trials = ["anna"], {}
        raises(self.root / "solo.csv", [2, 5])
        pair(self.root / "pair.csv")

    def teardown(self):
        shutil.rmtree(self.root)

    def write_sheet(self):
        rows = [{"path": "solo.csv", "subject": "cleo", "face": "", **self.solo}]
        rows += [{"path": "pair.csv", "subject": name, "face": str(PEOPLE[name])} for name in self.people]
        pd.DataFrame(rows).to_csv(self.root / "sheet.csv", index=False)
        return self.root / "sheet.csv"

    def write_trials(self, onsets):
        rows = [{"recording": name, "onset": onset, "duration": 2} for name, onset in onsets.items()]
        pd.DataFrame(rows).to_csv(self.root / "trials.csv", index=False)
        return self.root / "trials.csv"

    def analyse(self, **options):
        result = brow_lib.analyze(manifest=self.write_sheet(), output=self.out, jobs=1, **options)
        assert set(result.recordings["status"]) == {"ok"}
        assert not result.left

    def add_frowns(self, out, frowns):
        study = Study(out)
        for face in study.faces:
            for start in frowns.get(face.columns["subject"], ()):
                change_marks(study, face, add=[Event("AU4", start, start + 0.3, side="both")])
        brow_lib.analyze(output=out, jobs=1)

    @initialize()
    def begin(self):
        self.analyse()

    @rule(end=st.sampled_from(["", "4.5", "7.5"]), neutral=st.sampled_from(["", "0.5"]), group=st.sampled_from("ab"))
    def change_a_row(self, **cells):
        self.solo = cells
        self.analyse()

    @rule(people=st.sampled_from([["anna"], ["ben"], ["anna", "ben"], ["ben", "anna"]]))
    def choose_faces(self, people):
        self.people = people
        self.analyse()

    @rule()
    def mirror(self):
        self.is_mirrored = not self.is_mirrored
        self.analyse(mirrored=self.is_mirrored)

    @rule(name=st.sampled_from(["solo", "pair"]), onset=st.sampled_from([0.5, 1.5]))
    def give_trials(self, name, onset):
        self.trials[name] = onset
        self.analyse(trials=self.write_trials({name: onset}))

    @rule(pick=PICK)
    def correct(self, pick):
        person = (people := ["cleo", *self.people])[pick % len(people)]
        if len(earlier := self.frowns.setdefault(person, [])) < 3:
            earlier.append(round(len(earlier) + 0.1 * len(person) + 0.05 * PEOPLE.get(person, 0), 2))
            self.add_frowns(self.out, {person: earlier[-1:]})

    @rule()
    def analyse_plainly(self):
        brow_lib.analyze(self.root / "solo.csv", self.out, jobs=1)

    @invariant()
    def it_equals_a_fresh_study(self):
        shutil.rmtree(fresh := self.root / "fresh", ignore_errors=True)
        trials = self.write_trials(self.trials) if self.trials else None
        brow_lib.analyze(manifest=self.write_sheet(), output=fresh, trials=trials, mirrored=self.is_mirrored, jobs=1)
        self.add_frowns(fresh, self.frowns)
        ours, theirs = (Study(folder).tables() for folder in (self.out, fresh))
        for name in ("recordings", "events", "summary", "trials", "synchrony"):
            one, other = (getattr(tables, name).drop(columns="message", errors="ignore") for tables in (ours, theirs))
            # A corrected face keeps the times that its coder saw, and a new baseline moves automatic ones a little.
            pd.testing.assert_frame_equal(one, other, check_like=True, atol=0.05, rtol=0.1, obj=name)


TestAnyDesign = AnyDesign.TestCase
TestAnyDesign.settings = settings(max_examples=5, stateful_step_count=8, phases=[Phase.generate])


class AnyScreening(RuleBasedStateMachine):
    """Faces are picked and the recording is excluded between runs and edits. Each face keeps its own marks."""

    def __init__(self):
        super().__init__()
        self.root = Path(mkdtemp())
        self.out, self.sheet = self.root / "out", self.root / "sheet.csv"
        self.followed, self.reason, self.frowns = 2, "", {1: [], 2: []}
        pair(self.root / "pair.csv")
        self.sheet.write_text("path,subject\npair.csv,anna\n")

    def teardown(self):
        shutil.rmtree(self.root)

    @initialize()
    def begin(self):
        self.analyse(by_sheet=True, mirrored=False)

    @rule(by_sheet=st.booleans(), mirrored=st.booleans())
    def analyse(self, by_sheet, mirrored):
        given = {"manifest": self.sheet} if by_sheet else {"inputs": self.root / "pair.csv"}
        brow_lib.analyze(**given, output=self.out, mirrored=mirrored, jobs=1)

    @precondition(lambda self: not self.reason)
    @rule()
    def pick(self):
        study = Study(self.out)
        pick_face(study, study.records["pair"], 3 - self.followed, self.followed, partial(run_each, jobs=1))
        self.followed = 3 - self.followed

    @rule()
    def exclude_or_take_back(self):
        study = Study(self.out)
        self.reason = "" if self.reason else "blurred"
        set_exclusion(study, study.records["pair"], self.reason, partial(run_each, jobs=1))

    @precondition(lambda self: not self.reason and len(self.frowns[self.followed]) < 3)
    @rule(place=st.sampled_from(["elan", "review"]))
    def edit(self, place):
        study, own = Study(self.out), self.frowns[self.followed]
        own.append(start := len(own) + 0.5 * self.followed)
        face = study.face("pair", self.followed)
        if place == "elan":
            add_frown(self.out / face.elan, start)
        else:
            change_marks(study, face, add=[Event("AU4", start, start + 0.4)])
        study.refresh()

    @invariant()
    def the_tables_have_the_picked_face_with_its_own_marks(self):
        rows = table(self.out, "recordings")[["face", "subject", "status"]].to_numpy().tolist()
        assert rows == [[self.followed, "anna", "excluded" if self.reason else "ok"]]
        frowns = table(self.out, "events").query("action == 'AU4'")["start"].tolist()
        assert frowns == ([] if self.reason else self.frowns[self.followed])


TestAnyScreening = AnyScreening.TestCase
TestAnyScreening.settings = settings(max_examples=6, stateful_step_count=12, phases=[Phase.generate])
