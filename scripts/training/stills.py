"""The labelled frames of PEDFE, and photos of the London Set, FairFace and SFHQ, cut out as portraits."""

import math
import re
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

# SFHQ's contact sheets have a row for each age or origin, and a name ends in its row and column.
_DARK_OR_OLD_IN_SFHQ = re.compile(r"age_X_ethnicity_2_|variability_ethnicity_[12]_|age(_X_ethnicity_1)?_[45]_\d+$")
_DARKEST_SHARE = 0.2  # of the London Set, whose light is the same for all


@dataclass(frozen=True)
class Still:
    corpus: str  # in "pedfe", all but the face is blacked out
    person: str
    picture: np.ndarray  # as a portrait's, in 8 bits
    vertices: np.ndarray
    codes: Codes
    grades: Codes  # from 0 to 5

    @classmethod
    def cut(cls, frame: Frame, mesh: Mesh, labels: pd.Series) -> "Still":
        window = Window(mesh.window.x, mesh.window.y, mesh.window.side * SIZE / MESH_SIZE, mesh.window.angle)
        places = untransform(mesh.vertices[:, :2], window.matrix(SIZE))
        vertices = np.column_stack([places, mesh.vertices[:, 2] * SIZE / window.side])
        codes, grades = ({code: labels[code + suffix] for code in CODED_ACTIONS} for suffix in ("", "_grade"))
        return cls(
            labels["set"], person_of(labels["set"], labels["clip"]), window.rgb(frame, SIZE), vertices, codes, grades
        )

    def portrait(self) -> Portrait:
        return Portrait(self.picture.astype(np.float32), self.vertices)

    @cached_property
    def shown(self) -> np.ndarray:
        return unmasked(self.portrait())

    def lacks(self, actions: Sequence[str]) -> bool:
        return all(self.codes[action] == 0 for action in actions)


def person_of(corpus: str, clip: str) -> str:
    return f"{corpus} {Path(clip).name.partition('_')[0] if corpus in ('pedfe', 'london') else clip}"


def frames_of(video: Path, numbers: Collection[int]) -> Iterator[tuple[int, Frame]]:
    """The frames of these numbers, counting decoded frames from 0."""
    return ((number, frame) for number, frame in enumerate(islice(Video(video), max(numbers) + 1)) if number in numbers)


def photo_of(corpus: str, clip: str, shared: Path) -> Frame:
    path = shared / "london" / clip if corpus == "london" else shared / "faces" / corpus / f"{clip}.jpg"
    return Frame.from_rgb(0, 0, read_picture(path))


def middle_face(frame: Frame) -> Mesh | None:
    """FairFace's person is the one in the middle."""
    middle = np.divide(frame.size, 2)
    faces = faces_in(frame, tiles(frame.size)[:1]) or find_faces(frame)
    return min(faces, key=lambda mesh: math.dist(middle, (mesh.window.x, mesh.window.y)), default=None)


def read_stills(labels: pd.DataFrame, shared: Path) -> Iterator[Still]:
    """A still for each row of `read_labels` in which a face is found."""
    for (corpus, clip), rows in labels.groupby(["set", "clip"]):
        if corpus == "pedfe":
            frames = dict(frames_of(shared / f"pedfe/clips/{clip}.avi", set(rows["frame"])))
        else:
            frames = {0: photo_of(corpus, clip, shared)}
        for _, row in rows.iterrows():
            if row["frame"] in frames and (mesh := middle_face(frames[row["frame"]])):
                yield Still.cut(frames[row["frame"]], mesh, row)


def dark_or_old(stills: Sequence[Still], shared: Path) -> set[str]:
    """The people in photos who have dark skin or are old. PEDFE has next to none."""
    fairface = pd.read_csv(shared / "faces/fairface.csv")
    chosen = fairface["race"].isin(["Black", "Indian"]) | fairface["age"].isin(["60-69", "70+"])
    people = {person_of("fairface", Path(file).stem) for file in fairface["file"][chosen]}
    people |= {still.person for still in stills if _DARK_OR_OLD_IN_SFHQ.search(still.person)}
    london = {still.person: still.portrait().skin_colour().mean() for still in stills if still.corpus == "london"}
    lightest = np.quantile(list(london.values()), _DARKEST_SHARE)
    return people | {person for person, brightness in london.items() if brightness <= lightest}


def ages_of(people: np.ndarray, shared: Path) -> np.ndarray:
    """In years, from the middle of FairFace's own ranges. NaN for anyone else."""
    fairface = pd.read_csv(shared / "faces/fairface.csv")
    years = fairface["age"].str.extract(r"(\d+)")[0].astype(float) + 5
    by_person = years.set_axis([person_of("fairface", Path(file).stem) for file in fairface["file"]])
    return pd.Series(people).map(by_person).to_numpy()
