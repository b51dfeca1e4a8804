"""The coded frames of PEDFE and photos of the London Set, cut out as portraits."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from brow_lib.io.frames import Frame, read_picture
from brow_lib.io.video import Video
from brow_lib.tracking.appearance import CODED_ACTIONS
from brow_lib.tracking.finding import faces_in, find_faces, tiles
from brow_lib.tracking.mesh import MESH_SIZE, Mesh
from brow_lib.tracking.windows import Window, untransform
from training.portraits import SIZE, Codes, Portrait, unmasked


@dataclass(frozen=True)
class Still:
    person: str
    picture: np.ndarray  # as a portrait's, in 8 bits
    vertices: np.ndarray
    codes: Codes
    masked: bool  # whether all but the face is blacked out, as in PEDFE

    @classmethod
    def cut(cls, frame: Frame, mesh: Mesh, person: str, codes: Codes, masked: bool) -> "Still":
        window = Window(mesh.window.x, mesh.window.y, mesh.window.side * SIZE / MESH_SIZE, mesh.window.angle)
        places = untransform(mesh.vertices[:, :2], window.matrix(SIZE))
        vertices = np.column_stack([places, mesh.vertices[:, 2] * SIZE / window.side])
        return cls(person, window.rgb(frame, SIZE), vertices, codes, masked)

    def portrait(self) -> Portrait:
        return Portrait(self.picture.astype(np.float32), self.vertices)

    @cached_property
    def shown(self) -> np.ndarray:
        return unmasked(self.portrait())

    def lacks(self, actions: Sequence[str]) -> bool:
        return all(self.codes[action] == 0 for action in actions)


def truth_of(passes: Sequence[str]) -> Codes:
    """Each action's mean over coding passes such as "4 7? 25": a sure action counts 1, and a doubtful one 0.5."""
    marks = [f"AU{mark}" for coded in passes for mark in coded.split()]
    return {code: (marks.count(code) + marks.count(f"{code}?") / 2) / len(passes) for code in CODED_ACTIONS}


def person_of(corpus: str, clip: str) -> str:
    return f"{corpus} {Path(clip).name.partition('_')[0]}"


def frames_of(video: Path, numbers: Collection[int]) -> Iterator[tuple[int, Frame]]:
    """The frames of these numbers, counting decoded frames from 0."""
    return ((number, frame) for number, frame in enumerate(islice(Video(video), max(numbers) + 1)) if number in numbers)


def face_in(frame: Frame) -> Mesh | None:
    """The whole frame is tried alone first, which is quick and enough for most."""
    return next(iter(faces_in(frame, tiles(frame.size)[:1]) or find_faces(frame)), None)


def read_stills(codes: pd.DataFrame, pedfe: Path, london: Path) -> Iterator[Still]:
    """A still for each row of `data/stills/codes.csv` in which a face is found."""
    for (corpus, clip), rows in codes.groupby(["set", "clip"]):
        passes = rows.set_index("frame")[["first_pass", "second_pass"]]
        if corpus == "pedfe":
            frames = dict(frames_of(next(pedfe.rglob(f"{clip}.avi")), set(passes.index)))
        else:
            frames = {0: Frame.from_rgb(0, 0, read_picture(london / clip))}
        for number, frame in frames.items():
            if mesh := face_in(frame):
                truth = truth_of(passes.loc[number].dropna().tolist())
                yield Still.cut(frame, mesh, person_of(corpus, clip), truth, masked=corpus == "pedfe")
