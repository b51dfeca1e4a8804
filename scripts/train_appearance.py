"""Train the appearance head: python scripts/train_appearance.py PEDFE_FOLDER LONDON_FOLDER ICT_FOLDER

Writes the head, and then its logits for PEDFE's people from heads that were trained without them.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import torch
from tqdm import trange
from training.appearance_head import OUTPUTS, Examples, Trainer
from training.portraits import read_shapes
from training.stills import face_in, person_of, read_stills
from training.studio import Studio, tracked

from brow_lib.io.files import write_archive
from brow_lib.io.video import Video
from brow_lib.tracking.appearance import APPEARANCE_SIGNALS, apply_head, read_sites
from brow_lib.tracking.mesh import Mesh, fit_mesh

SITTINGS, SHOTS = 10_000, 3  # each made-up face is covered and filmed anew for each shot
FOLDS = 3
SEED = 0
_HELD_OUT_STEP = 6  # frames; enough to find a clip's resting level
_CREDIT = {
    "sources": [
        "PEDFE, Miolla, Cardaioli and Scarpazza (2023), with model-labelled codes",
        "Face Research Lab London Set, DeBruine and Jones (2017), CC BY 4.0",
        "ICT-FaceKit, USC Institute for Creative Technologies, MIT",
    ]
}


def make_examples(studio: Studio, rng: np.random.Generator) -> Examples:
    rows = []
    for _ in trange(SITTINGS, desc="Portraits", mininterval=10):
        person, face, actions = studio.sitting()
        for _ in range(SHOTS):
            shot, truth = studio.covered(face, actions)
            channels, places = read_sites(tracked(shot, rng))
            rows.append((channels.astype(np.float16), places, [truth[name] for name in OUTPUTS], person))
    return Examples(*map(np.array, zip(*rows, strict=True)))


def meshes_through(video: Path, stills: set[int]) -> Iterator[tuple[int, Mesh]]:
    """At the stills and at even steps, each fitted from the window of the one before, as in tracking."""
    mesh = None
    for number, frame in enumerate(Video(video)):
        if number in stills or number % _HELD_OUT_STEP == 0:
            mesh = fit_mesh(frame, mesh.window) if mesh and mesh.is_face else face_in(frame)
            if mesh and mesh.is_face:
                yield number, mesh


def held_out_logits(trainer: Trainer, people: np.ndarray, stills: pd.DataFrame, pedfe: Path) -> pd.DataFrame:
    sitters = sorted({person for person in people if person.startswith("pedfe")})
    rows = []
    for fold in range(FOLDS):
        unseen = sitters[fold::FOLDS]
        head = trainer.fit(~np.isin(people, unseen), SEED)
        head = {name: weights.astype(np.float32) for name, weights in head.items()}
        for clip, numbers in stills.groupby("clip")["frame"]:
            if person_of("pedfe", clip) in unseen:
                meshes = meshes_through(next(pedfe.rglob(f"{clip}.avi")), set(numbers))
                rows += [(clip, number, *apply_head(head, *read_sites(mesh))) for number, mesh in meshes]
    return pd.DataFrame(rows, columns=["clip", "frame", *APPEARANCE_SIGNALS]).sort_values(["clip", "frame"])


def main(pedfe: Path, london: Path, ict: Path) -> None:
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    rng = np.random.default_rng(SEED)
    codes = pd.read_csv("data/stills/codes.csv", dtype={"first_pass": str, "second_pass": str})
    studio = Studio(list(read_stills(codes, pedfe, london)), read_shapes(ict / "face.npz"), rng)
    examples = make_examples(studio, rng)
    trainer = Trainer(examples)
    head = trainer.fit(np.ones(len(examples.people), bool), SEED)
    write_archive(Path("brow_lib/models/appearance.npz"), "brow appearance head", 1, _CREDIT, head.items())

    twice_coded = codes[codes["second_pass"].notna()]
    logits = held_out_logits(trainer, examples.people, twice_coded, pedfe)
    logits.to_csv("data/stills/held_out.csv", index=False, float_format="%.1f")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
