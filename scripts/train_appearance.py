"""Train the appearance head: python scripts/train_appearance.py SHARED_FOLDER WORK_FOLDER

It writes the head. For the scripts that score it, it also writes one for each fold of people, trained without them,
into the work folder. The made-up examples are kept there too.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from coded_stills import FOLDS, fold_of, head_file
from tqdm import trange
from training.appearance_head import OUTPUTS, Examples, Trainer
from training.labels import read_labels
from training.lips_network import filmed_lips, fit_lips
from training.portraits import read_shapes
from training.stills import dark_or_old, read_stills
from training.studio import Studio, tracked

from brow_lib.io.files import write_archive
from brow_lib.tracking.appearance import read_sites

SITTINGS, SHOTS = 20_000, 2  # each made-up face is covered and filmed anew for each shot
LIP_SITTINGS, LIP_SHOTS, LIP_SEEDS = 9_000, 2, (1, 2)  # for each seed
SEED = 0
CREDIT = {
    "sources": [
        "PEDFE, Miolla, Cardaioli and Scarpazza (2023), with model-labelled codes",
        "Face Research Lab London Set, DeBruine and Jones (2017), CC BY 4.0",
        "FairFace, Kärkkäinen and Joo (2021), CC BY 4.0, with model-labelled codes",
        "SFHQ, Beniaguev (2022), MIT, with model-labelled codes",
        "ICT-FaceKit, USC Institute for Creative Technologies, MIT",
    ]
}


def studio_of(shared: Path, rng: np.random.Generator) -> Studio:
    stills = list(read_stills(read_labels(), shared))
    return Studio(stills, read_shapes(shared / "ict/face.npz"), rng, favoured=dark_or_old(stills, shared))


def make_lip_examples(shared: Path, kept: Path, seed: int) -> list[np.ndarray]:
    """Patches of lips; whether they are parted, and how far; and whose they are."""
    if not kept.exists():
        rng, rows = np.random.default_rng(seed), []
        studio = studio_of(shared, rng)
        for _ in trange(LIP_SITTINGS, desc="Lips", mininterval=10):
            person, face, actions, grades = studio.sitting()
            if np.isfinite(actions["AU25"]):
                rows += [(filmed_lips(face, rng), actions["AU25"], grades["AU25"], person) for _ in range(LIP_SHOTS)]
        np.savez(kept, *map(np.array, zip(*rows, strict=True)))
    return list(np.load(kept).values())


def make_examples(shared: Path, kept: Path) -> Examples:
    if not kept.exists():
        rng, rows = np.random.default_rng(SEED), []
        studio = studio_of(shared, rng)
        for _ in trange(SITTINGS, desc="Portraits", mininterval=10):
            person, face, actions, grades = studio.sitting()
            for _ in range(SHOTS):
                shot, truth = studio.covered(face, actions)
                channels, places = read_sites(tracked(shot, rng))
                truths = [truth[name] for name in OUTPUTS]
                rows.append((channels.astype(np.float16), places, truths, list(grades.values()), person))
        kept.parent.mkdir(parents=True, exist_ok=True)
        np.savez(kept, *map(np.array, zip(*rows, strict=True)))
    return Examples(*np.load(kept).values())


def folds_of(people: np.ndarray) -> np.ndarray:
    return np.array([fold_of(*person.split(" ", 1)) for person in people])


def main(shared: Path, work: Path) -> None:
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    examples = make_examples(shared, work / "examples.npz")
    trainer = Trainer(examples)
    parts = [make_lip_examples(shared, work / f"lips {seed}.npz", seed) for seed in LIP_SEEDS]
    *lips, whose_lips = map(np.concatenate, zip(*parts, strict=True))
    targets = {Path("brow_lib/models/appearance.npz"): FOLDS} | {head_file(work, fold): fold for fold in range(FOLDS)}
    for path, left_out in targets.items():
        head = trainer.fit(folds_of(examples.people) != left_out, SEED)
        is_used = folds_of(whose_lips) != left_out
        head |= fit_lips(*(values[is_used] for values in lips), SEED)
        write_archive(path, "brow appearance head", 1, CREDIT, head.items())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
