"""Measure the average face of the London Set: python scripts/learn_mean_face.py LONDON_FOLDER"""

import sys
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from brow_lib.io.files import write_archive
from brow_lib.io.frames import Frame, read_picture
from brow_lib.io.names import pictures_in
from brow_lib.tracking.finding import find_faces
from brow_lib.tracking.mesh import Mesh, Sighting


def upright_vertices(sighting: Sighting) -> np.ndarray:
    """In eye distances about the middle of the eyes, without the head's roll."""
    vertices = sighting.mesh.vertices
    right, left = vertices[[33, 133]].mean(axis=0), vertices[[362, 263]].mean(axis=0)
    unroll, _ = cv2.Rodrigues(np.array([0, 0, -sighting.mesh.view.angle]))
    return (vertices - (right + left) / 2) @ unroll.T / np.linalg.norm(left - right)


def main(folder: Path) -> None:
    photos = [read_picture(path) for path in pictures_in(folder)]
    # With each photo's mirror image, the average is symmetric.
    frames = [Frame.from_rgb(0, 0, version) for photo in photos for version in (photo, cv2.flip(photo, 1))]
    sightings = [Sighting(frame, find_faces(frame)[0]) for frame in frames]
    meshes = np.array([upright_vertices(sighting) for sighting in sightings], np.float32)
    average = meshes.mean(axis=0)
    arrays = {
        "vertices": average,
        "opposite": linear_sum_assignment(cdist(average * (-1, 1, 1), average, "sqeuclidean"))[1],
        "resting_shapes": np.array([Mesh(vertices, 0).points for vertices in meshes[::2]]),
        "shade": np.mean([sighting.shade for sighting in sightings], axis=0),
    }
    credit = {
        "source": "Face Research Lab London Set, DeBruine and Jones (2017), CC BY 4.0",
        "people": len(photos),
    }
    write_archive(Path("brow_lib/models/mean_face.npz"), "brow mean face", 1, credit, arrays.items())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
