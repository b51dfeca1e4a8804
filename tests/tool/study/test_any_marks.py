"""After any steps, each mark lies on the movement that it was made on, or was named and kept. A step may be refused."""

import io
import shutil
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd
import pytest
from faces import openface_table
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from studies import add_frown, brow, table

from brow_lib.core.errors import InputError
from brow_lib.io.files import file_digest
from brow_lib.tool.events import Event
from brow_lib.tool.formats.elan import read_elan
from brow_lib.tool.study.editing import change_marks, read_marks
from brow_lib.tool.study.store import Study

pytestmark = pytest.mark.slow

SECONDS = 9
PICK = st.integers(0, 11)
CODER = st.sampled_from([None, "AB"])
PASSAGES = st.sampled_from([[("", "")], [(0, 4), (4, 9)], [(0, 6), (6, 9)], [(0, 4)], [(4, 9)]])
PLACES = [0.2, 3.2, 4.3, 7.2]  # of marks, each a little later for each movement, so that a time tells whose it is


@dataclass(frozen=True)
class Film:
    people: tuple[int, ...]  # from the left
    encoding: int = 0
    trimmed: float = 0.0

    def write(self, path):
        faces = []
        for place, person in enumerate(self.people):
            rng = np.random.default_rng(person)
            rates, phases = rng.uniform(1, 4, (2, 3))
            rows = openface_table(
                [("raise", 0.1, tuple(start + 0.15 * person + np.array([0, 0.4, 1, 1.5]))) for start in (1, 6.4)],
                seconds=SECONDS,
                rate=15,
                head=lambda times, rates=rates, phases=phases: 6 * np.sin(np.outer(rates, times) + phases[:, None]),
                seed=100 * self.encoding + person,
            )
            rows = rows.drop(columns=rows.filter(regex="^[XYZ]_").columns).assign(face_id=place)
            rows[rows.filter(regex="^x_").columns] += 600 * place
            rows[rows.filter(regex="^[xy]_").columns] *= 0.8**self.encoding
            faces.append(rows[rows["timestamp"] >= self.trimmed])
        rows = pd.concat(faces).sort_values(["frame", "face_id"])
        rows = rows.assign(timestamp=rows["timestamp"] - self.trimmed, frame=rows["frame"] - round(15 * self.trimmed))
        rows.round(3).to_csv(path, index=False)


class AnyMarks(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(mkdtemp())
        self.out = self.root / "out"
        self.films = {}  # by file
        self.by_digest = {}
        self.rows = {}  # by file, the name that the sheet gives it and its passages
        self.movements = []  # each a person, and how much was trimmed
        self.marks = set()  # each a movement, a coder and a start
        self.said = ""

    def teardown(self):
        shutil.rmtree(self.root)

    def film(self, file, film):
        film.write(self.root / file)
        self.films[file] = self.by_digest[file_digest(self.root / file)] = film

    def run(self, *arguments):
        with redirect_stderr(said := io.StringIO()), redirect_stdout(io.StringIO()):
            status = brow(*arguments, "-o", self.out)
        self.said += said.getvalue()
        assert "Please report this" not in self.said
        assert not status or said.getvalue()
        return status

    def give_sheet(self, *options, sheet="sheet.csv", files=None):
        lines = []
        for file in files or self.rows:
            name, passages = self.rows[file]
            for number, (start, end) in enumerate(passages):
                for face, person in enumerate(self.films[file].people, 1):
                    lines.append((name and name + "+" * number, file, f"s{person}", face, start, end))
        columns = ["recording", "path", "subject", "face", "start", "end"]
        pd.DataFrame(lines, columns=columns).to_csv(self.root / sheet, index=False)
        return self.run("analyze", "--manifest", self.root / sheet, *options)

    def pick_file(self, pick):
        return list(self.films)[pick % len(self.films)]

    def movement_of(self, face):
        film = self.by_digest[face.row.content]
        return film.people[face.number - 1], film.trimmed

    @initialize()
    def begin(self):
        for file, people in (("a.csv", (0,)), ("b.csv", (1,)), ("pair.csv", (2, 3))):
            self.film(file, Film(people))
        self.rows = {"a.csv": ("R1", [("", "")]), "b.csv": ("", [(0, 4), (4, 9)]), "pair.csv": ("", [("", "")])}
        assert self.give_sheet() == 0
        for pick in range(5):
            self.mark(pick, pick, None, in_elan=pick % 2)

    @rule(pick=PICK, place=PICK, coder=CODER, in_elan=st.booleans())
    def mark(self, pick, place, coder, in_elan):
        study = Study(self.out)
        face = study.faces[pick % len(study.faces)]
        movement = self.movement_of(face)
        if movement not in self.movements:
            self.movements.append(movement)
        first, last = study.scores(face).span
        places = [time for time in PLACES if first <= time < last - 0.6]
        start = round(places[place % len(places)] + 0.01 * self.movements.index(movement), 2)
        with suppress(InputError):  # its file is someone else's
            if not any(mark.action == "AU4" and mark.start == start for mark in read_marks(study, face, coder).marks):
                if in_elan and not coder:
                    add_frown(self.out / face.elan, start)
                else:
                    change_marks(study, face, add=[Event("AU4", start, start + 0.4)], coder=coder)
                self.marks.add((movement, coder, start))
        self.run("analyze")

    @rule(pick=PICK, name=st.sampled_from(["", "R1", "R2"]), is_second_sheet=st.booleans())
    def give_a_name(self, pick, name, is_second_sheet):
        file = self.pick_file(pick)
        for other in [other for other, (taken, _) in self.rows.items() if name and taken == name]:
            del self.rows[other]
        self.rows[file] = name, self.rows.get(file, ("", [("", "")]))[1]
        self.give_sheet(sheet="other.csv", files=[file]) if is_second_sheet else self.give_sheet()

    @rule(pick=PICK, passages=PASSAGES)
    def join_or_split(self, pick, passages):
        file = self.pick_file(pick)
        self.rows[file] = self.rows.get(file, ("",))[0], passages
        self.give_sheet()

    @precondition(lambda self: len(self.rows) > 1)
    @rule(pick=PICK)
    def delete_a_row(self, pick):
        del self.rows[list(self.rows)[pick % len(self.rows)]]
        self.give_sheet()

    @rule(pick=PICK, trimmed=st.sampled_from([0, 0, 0.4, 1.0]))
    def encode_again(self, pick, trimmed):
        file = self.pick_file(pick)
        self.film(file, replace(self.films[file], encoding=len(self.by_digest) % 3, trimmed=trimmed))
        self.give_sheet()

    @rule(option=st.sampled_from(["--mirrored", "--no-mirrored"]))
    def mirror(self, option):
        self.give_sheet(option)

    @rule(one=PICK, other=PICK, is_swapped=st.booleans())
    def put_a_file_over_another(self, one, other, is_swapped):
        files = sorted(self.out.glob("*.eaf"))
        source, target = files[one % len(files)], files[other % len(files)]
        contents = source.read_bytes(), target.read_bytes()
        target.write_bytes(contents[0])
        if is_swapped:
            source.write_bytes(contents[1])
        self.run("analyze")

    @rule(pick=PICK)
    def lose_marks(self, pick):
        files = sorted([*self.out.glob("*.eaf"), *self.out.glob("coders/*/*.eaf")])
        files[pick % len(files)].unlink()
        self.run("analyze")

    @rule(pick=PICK)
    def lose_a_record_for_a_while(self, pick):
        records = sorted(self.out.glob("brow-records/*/record.json"))
        record = records[pick % len(records)]
        waiting = record.replace(self.root / "record.json")
        assert self.give_sheet() == self.run("analyze") == 1
        waiting.replace(record)

    @rule(pick=PICK)
    def lose_a_recording_for_a_while(self, pick):
        file = self.root / self.pick_file(pick)
        waiting = file.replace(self.root / "away")
        self.give_sheet()
        self.run("analyze")
        waiting.replace(file)

    @invariant()
    def each_mark_is_on_its_movement_or_was_named_and_kept(self):
        study = Study(self.out)
        events = table(self.out, "events")
        in_place = set()
        for face in study.faces:
            person, trimmed = movement = self.movement_of(face)
            own = events[(events["recording"] == face.row.name) & (events["face"] == face.number)]
            assert set(own["subject"]) <= {f"s{person}"}
            for start in own.query("action == 'AU1' and cut_off == 'none' and origin == 'automatic'")["start"]:
                assert min(abs(start + trimmed - 0.15 * person - time) for time in (1, 6.4)) < 0.12
            for start in own.query("action == 'AU4' and origin != 'automatic'")["start"]:
                assert (movement, None, start) in self.marks
            for coder in (None, "AB"):
                with suppress(InputError):
                    for mark in read_marks(study, face, coder).coding.marks:
                        if mark.action == "AU4" and mark.origin != "automatic":
                            assert (movement, coder, mark.start) in self.marks
                            in_place.add((movement, coder, mark.start))

        named = [file for file in self.out.rglob("*.eaf") if self.was_named(file)]
        kept = {start / 1000 for file in named for start, _, _ in read_elan(file).tiers.get("AU4", ())}
        assert {start for _, _, start in self.marks - in_place} <= kept, self.said

    def was_named(self, file):
        warnings = self.said.replace(f"measured from the corrections in {file.name}", "")
        return file.relative_to(self.out).as_posix() in warnings


TestAnyMarks = AnyMarks.TestCase
TestAnyMarks.settings = settings(max_examples=10, stateful_step_count=12, phases=[Phase.generate])
