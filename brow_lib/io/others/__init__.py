"""The tables of OpenFace, py-feat and LibreFace: a row for each face in each frame."""

from brow_lib.io.others.people import People
from brow_lib.io.others.reader import OTHERS_COLUMNS, read_people

__all__ = ["OTHERS_COLUMNS", "People", "read_people"]
