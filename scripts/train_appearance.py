"""Train the appearance head: python scripts/train_appearance.py SHARED_FOLDER WORK_FOLDER

It writes the head. For the scripts that score it, it also writes one for each fold of people, trained without them,
into the work folder. The made-up examples are kept there too.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import torch
from coded_stills import FOLDS, fold_of, head_file
from tqdm import trange
from training.appearance_head import OUTPUTS, Examples, Trainer, fit_age
from training.labels import read_labels
from training.lips_network import filmed_lips, fit_lips
from training.portraits import read_shapes
from training.stills import ages_of, dark_or_old, read_stills
from training.studio import Studio, tracked

from brow_lib.io.files import write_archive
from brow_lib.tracking.appearance import read_sites

SITTINGS, SHOTS = 10_000, 2  # each made-up face is covered and filmed anew for each shot
LIP_SITTINGS, LIP_SHOTS = 9_000, 2
EXAMPLE_SEEDS, SEED = (1, 2), 0  # there are so many sittings for each of the first
CREDIT = {
    "sources": [
        "PEDFE, Miolla, Cardaioli and Scarpazza (2023), with model-labelled codes",
        "Face Research Lab London Set, DeBruine and Jones (2017), CC BY 4.0",
        "FairFace, Kärkkäinen and Joo (2021), CC BY 4.0, with model-labelled codes",
        "SFHQ, Beniaguev (2022), MIT, with model-labelled codes",
        "ICT-FaceKit, USC Institute for Creative Technologies, MIT",
    ]
}


def make_lip_examples(shared: Path, kept: Path, seed: int) -> list[np.ndarray]:
    """Patches of lips; whether they are parted, and how far; and whose they are."""
    if not kept.exists():
        rng, rows = np.random.default_rng(seed), []
        stills = list(read_stills(read_labels(), shared))
        shapes, favoured = read_shapes(shared / "ict/face.npz"), dark_or_old(stills, shared)
        studio = Studio(stills, shapes, rng, favoured, varies_lips=True)
        for _ in trange(LIP_SITTINGS, desc="Lips", mininterval=10):
            person, face, actions, grades = studio.sitting()
            if np.isfinite(actions["AU25"]):
                rows += [(filmed_lips(face, rng), actions["AU25"], grades["AU25"], person) for _ in range(LIP_SHOTS)]
        np.savez(kept, *map(np.array, zip(*rows, strict=True)))
    return list(np.load(kept).values())


def make_examples(shared: Path, kept: Path, seed: int) -> list[np.ndarray]:
    """The fields of `Examples`."""
    if not kept.exists():
        rng, rows = np.random.default_rng(seed), []
        studio = Studio(list(read_stills(read_labels(), shared)), read_shapes(shared / "ict/face.npz"), rng)
        for _ in trange(SITTINGS, desc="Portraits", mininterval=10):
            person, face, actions, grades = studio.sitting()
            for _ in range(SHOTS):
                shot, truth = studio.covered(face, actions)
                channels, places = read_sites(tracked(shot, rng))
                truths = [truth[name] for name in OUTPUTS]
                rows.append((channels.astype(np.float16), places, truths, list(grades.values()), person))
        np.savez(kept, *map(np.array, zip(*rows, strict=True)))
    return list(np.load(kept).values())


def folds_of(people: np.ndarray) -> np.ndarray:
    return np.array([fold_of(*person.split(" ", 1)) for person in people])


def joined(make: Callable[[Path, Path, int], list[np.ndarray]], shared: Path, stem: Path) -> list[np.ndarray]:
    """The examples of every seed."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    parts = [make(shared, stem.with_name(f"{stem.name} {seed}.npz"), seed) for seed in EXAMPLE_SEEDS]
    return [np.concatenate(fields) for fields in zip(*parts, strict=True)]


def main(shared: Path, work: Path) -> None:
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    examples = Examples(*joined(make_examples, shared, work / "examples"))
    *lips, whose_lips = joined(make_lip_examples, shared, work / "lips")
    trainer, ages = Trainer(examples), ages_of(examples.people, shared)
    targets = {Path("brow_lib/models/appearance.npz"): FOLDS} | {head_file(work, fold): fold for fold in range(FOLDS)}
    for path, left_out in targets.items():
        is_used = folds_of(examples.people) != left_out
        head = trainer.fit(is_used, SEED) | fit_age(examples.channels, np.where(is_used, ages, np.nan))
        is_used = folds_of(whose_lips) != left_out
        head |= fit_lips(*(values[is_used] for values in lips), SEED)
        write_archive(path, "brow appearance head", 1, CREDIT, head.items())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
