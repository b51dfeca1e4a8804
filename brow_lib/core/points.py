"""The names of facial points, and their places on the average face. Left and right are the subject's."""

from functools import cache

import numpy as np

from brow_lib.core.shipped import shipped_file

# P1-P8 of Valstar et al. (2006), then the lip corners.
TEN_POINTS = (
    "right_brow_outer",
    "right_brow_inner",
    "left_brow_inner",
    "left_brow_outer",
    "right_eye_inner",
    "left_eye_inner",
    "right_nostril",
    "left_nostril",
    "right_lip_corner",
    "left_lip_corner",
)
PAPER_POINTS = TEN_POINTS[:8]
SIDES = ("right", "left")
# The ten points in the cylinder tracker's frontal view.
STABILISED_SIGNALS = tuple(f"{name}_stabilised_{axis}" for name in TEN_POINTS for axis in "xy")

# Each point as the mean of these vertices of the 468-point face mesh.
MESH_VERTICES: dict[str, tuple[int, ...]] = {
    "right_brow_outer": (70, 46),
    "right_brow_inner": (107, 55),
    "left_brow_inner": (336, 285),
    "left_brow_outer": (300, 276),
    "right_eye_inner": (133,),
    "left_eye_inner": (362,),
    "right_nostril": (64,),
    "left_nostril": (294,),
    "right_lip_corner": (61,),
    "left_lip_corner": (291,),
    "right_brow_middle": (105, 52),
    "left_brow_middle": (334, 282),
    "right_eye_outer": (33,),
    "left_eye_outer": (263,),
    "right_upper_lid": (159,),
    "left_upper_lid": (386,),
    "right_lower_lid": (145,),
    "left_lower_lid": (374,),
    "nose_bridge": (6,),
    "nose_tip": (4,),
    "upper_lip": (0,),
    "upper_lip_inner": (13,),
    "lower_lip_inner": (14,),
    "lower_lip": (17,),
    "chin": (152,),
    "right_temple": (127,),
    "left_temple": (356,),
    "right_cheek": (101,),
    "left_cheek": (330,),
}

# The same points in the 68-point scheme of OpenFace and py-feat, which has no cheeks.
LANDMARKS_68: dict[str, tuple[int, ...]] = {
    "right_brow_outer": (17,),
    "right_brow_inner": (21,),
    "left_brow_inner": (22,),
    "left_brow_outer": (26,),
    "right_eye_inner": (39,),
    "left_eye_inner": (42,),
    "right_nostril": (31,),
    "left_nostril": (35,),
    "right_lip_corner": (48,),
    "left_lip_corner": (54,),
    "right_brow_middle": (19,),
    "left_brow_middle": (24,),
    "right_eye_outer": (36,),
    "left_eye_outer": (45,),
    "right_upper_lid": (37, 38),
    "left_upper_lid": (43, 44),
    "right_lower_lid": (40, 41),
    "left_lower_lid": (46, 47),
    "nose_bridge": (28,),
    "nose_tip": (30,),
    "upper_lip": (51,),
    "upper_lip_inner": (62,),
    "lower_lip_inner": (66,),
    "lower_lip": (57,),
    "chin": (8,),
    "right_temple": (0,),
    "left_temple": (16,),
}


def both(*parts: str) -> tuple[str, ...]:
    """The right and the left point of each part: both("cheek") is right_cheek and left_cheek."""
    return tuple(f"{side}_{part}" for part in parts for side in SIDES)


def mesh_vertices(*names: str) -> list[int]:
    """The mesh's vertices of these points, in order."""
    return [vertex for name in names for vertex in MESH_VERTICES[name]]


def opposite(name: str) -> str:
    """The same point or signal on the other side of the face."""
    side, _, part = name.partition("_")
    return f"{SIDES[1 - SIDES.index(side)]}_{part}" if side in SIDES else name


# The mesh's vertices at the corners of the right eye and of the left, each from the picture's left.
EYE_CORNER_VERTICES = (
    mesh_vertices("right_eye_outer", "right_eye_inner"),
    mesh_vertices("left_eye_inner", "left_eye_outer"),
)


@cache
def mean_face() -> dict[str, np.ndarray]:
    """The average face of the Face Research Lab London Set, as `make mean-face` measures it.

    It has the mesh's `vertices`, each one's `shade` and `opposite`, and each person's named points as `resting_shapes`.
    Lengths are in eye distances, about the middle of the eyes.
    """
    with shipped_file("models/mean_face.npz").open("rb") as file:
        return dict(np.load(file))


@cache
def mean_shape(names: tuple[str, ...]) -> np.ndarray:
    """The named points of the average face in 3D, facing the camera."""
    shape = np.array([mean_face()["vertices"][list(MESH_VERTICES[name])].mean(axis=0) for name in names], float)
    shape.flags.writeable = False
    return shape
