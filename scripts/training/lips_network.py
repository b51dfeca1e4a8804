"""Examples for the network that `brow_lib.tracking.lips` applies, and its fitting."""

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from brow_lib.io.frames import Frame
from brow_lib.tracking.convolutions import standardised
from brow_lib.tracking.lips import LAYERS, lips_patch
from brow_lib.tracking.mesh import VIEW_SIZE, Mesh
from brow_lib.tracking.windows import Window, untransform
from training.convolutions import trainable, weights_of
from training.portraits import Portrait
from training.studio import filmed

EPOCHS, BATCH, LEARNING_RATE, WEIGHT_DECAY = 12, 128, 6e-3, 0.05
_OUTER_LIPS = [0, 17]  # mesh vertices
_SLIP = (2.0, 1.5)  # pixels across and down by which a tracker misses the lips' middle
# As in the appearance head, the logit also says whether the grade reaches B, C, D and E, and so goes on rising.
_GRADE_STEPS, _THRESHOLDS, _GRADE_WEIGHT = torch.arange(2.0, 6), torch.tensor([0.7, 3.0, 5.5, 8.0]), 0.25


def filmed_lips(face: Portrait, rng: np.random.Generator) -> np.ndarray:
    true = Mesh(face.vertices, 0).view
    view = Window(true.x, true.y, true.side * rng.normal(1, 0.05), rng.normal(true.angle, 0.05))
    middle = untransform(face.vertices[_OUTER_LIPS, :2].mean(axis=0), view.matrix(VIEW_SIZE))
    return lips_patch(view.grey(Frame.from_rgb(0, 0, filmed(face, rng)), VIEW_SIZE), rng.normal(middle, _SLIP))


def fit_lips(patches: np.ndarray, truths: np.ndarray, grades: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """`truths` run from 0 to 1, and `grades` from 0 to 5 or are NaN."""
    torch.manual_seed(seed)
    pictures = torch.from_numpy(standardised(patches))[:, None]
    body = trainable(LAYERS)
    _, channels, rows, _ = body(pictures[:2]).shape
    output = torch.nn.Linear(channels * rows, 1)

    present = torch.from_numpy(truths).float()
    reaches = (torch.from_numpy(grades).float()[:, None] - _GRADE_STEPS + 1).clip(0, 1)
    batches = [batch for _ in range(EPOCHS) for batch in torch.randperm(len(pictures)).split(BATCH)]
    optimiser = torch.optim.AdamW([*body.parameters(), *output.parameters()], weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=len(batches), pct_start=0.15)
    for number, batch in enumerate(batches):
        shown = pictures[batch].flip(-1) if number % 2 else pictures[batch]
        logits = output(body(shown).mean(dim=3).transpose(1, 2).flatten(1))
        is_graded = reaches[batch].isfinite().float()
        loss = binary_cross_entropy_with_logits(logits[:, 0], present[batch])
        loss += _GRADE_WEIGHT * binary_cross_entropy_with_logits(
            logits - _THRESHOLDS, reaches[batch].nan_to_num(), is_graded
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()

    head = weights_of(body, "lips") | {"lips_output_weights": output.weight[0], "lips_output_bias": output.bias}
    return {name: values.detach().contiguous().numpy() for name, values in head.items()}
