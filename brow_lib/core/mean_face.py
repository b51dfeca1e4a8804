"""The average face of the Face Research Lab London Set, as `make mean-face` measures it."""

from functools import cache
from importlib.resources import files

import numpy as np

from brow_lib.core.points import MESH_VERTICES


@cache
def mean_face() -> dict[str, np.ndarray]:
    """The mesh's `vertices`, each one's `shade` and `opposite`, and each person's named points as `resting_shapes`.

    Lengths are in eye distances, about the middle of the eyes.
    """
    with files("brow_lib").joinpath("models/mean_face.npz").open("rb") as file:
        return dict(np.load(file))


@cache
def mean_shape(names: tuple[str, ...]) -> np.ndarray:
    """The named points in 3D, facing the camera."""
    shape = np.array([mean_face()["vertices"][list(MESH_VERTICES[name])].mean(axis=0) for name in names], float)
    shape.flags.writeable = False
    return shape
