"""Train the Gabor point detector, and test it on people left out: python scripts/train_detector.py LONDON_FOLDER"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from training.gabor import train_models

from brow_lib.core.points import TEN_POINTS
from brow_lib.io.frames import Frame
from brow_lib.io.tables import write_table
from brow_lib.simulate.videos import london_faces
from brow_lib.tracking.classic.gabor import BOX_SIZE, SHIPPED_DETECTOR, locate_points, save_models
from brow_lib.tracking.finding import face_box, find_faces
from brow_lib.tracking.windows import transform, untransform

FOLDS = 5


def main(folder: Path) -> None:
    faces = list(london_faces(folder))
    frames = [Frame.from_rgb(0, 0, face.photo) for face in faces]
    meshes = [find_faces(frame)[0] for frame in frames]
    photos = [
        (frame, face_box(frame, mesh.window), face.points)
        for frame, mesh, face in zip(frames, meshes, faces, strict=True)
    ]
    fold = np.arange(len(photos)) % FOLDS  # each photo is of another person
    *held_out, whole = Parallel(-1)(
        delayed(train_models)([photo for photo, its_fold in zip(photos, fold, strict=True) if its_fold != number])
        for number in range(FOLDS + 1)
    )
    credit = {"source": "Face Research Lab London Set, DeBruine and Jones (2017), CC BY 4.0", "people": len(photos)}
    save_models(whole, SHIPPED_DETECTOR, credit)

    in_box = np.array([untransform(points, box.matrix(BOX_SIZE)) for _, box, points in photos])
    placed = {
        "gabor": [
            locate_points(held_out[its_fold], frame, box)
            for (frame, box, _), its_fold in zip(photos, fold, strict=True)
        ],
        "mesh": [mesh.points[:10, :2] for mesh in meshes],
        "face box alone": [
            transform(in_box[fold != its_fold].mean(axis=0), box.matrix(BOX_SIZE))
            for (_, box, _), its_fold in zip(photos, fold, strict=True)
        ],
    }
    truth, eye_distance = np.array([face.points for face in faces]), np.array([[face.eye_distance] for face in faces])
    errors = {name: np.linalg.norm(points - truth, axis=2) / eye_distance for name, points in placed.items()}
    table = pd.DataFrame({name: (error < 0.1).mean(axis=0) for name, error in errors.items()}, TEN_POINTS)
    table.loc["P1-P8"] = table[:8].mean()
    write_table(table.round(3).reset_index(names="point"), Path("data/trackers/detectors.csv"))
    print(f"The share of points within a tenth of the distance between the pupils:\n{table.round(3)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
