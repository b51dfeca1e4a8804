"""Train the network for eyelids and gaze: python scripts/train_eyes.py SHARED_FOLDER WORK_FOLDER

Google's iris network is its teacher, so it needs no codes. It prints how well the two agree on the natural clips, which
it has not learned from.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from joblib import Parallel, delayed
from torch.nn.functional import dropout, relu, smooth_l1_loss
from train_appearance import CREDIT
from training.convolutions import trainable, weights_of
from training.eye_examples import SHUT_GAP, Examples, kept_examples, natural_frames, openings, pedfe_frames, portraits

from brow_lib.io.files import write_archive
from brow_lib.tracking.convolutions import standardised
from brow_lib.tracking.eyes import IRIS, LAYERS, LOWER_LID, UPPER_LID, apply_eye_head

UNITS, EPOCHS, BATCH, LEARNING_RATE, WEIGHT_DECAY, SEED = (96, 64), 24, 128, 3e-3, 0.1, 0
_SITE_DROPOUT = 0.1
_SITE_GAIN = 0.3  # so that it learns from the pixels first: the mesh's layers also tell who the person is
_GAZE_WEIGHT = 2
_ERROR_SCALE = 0.03  # eye widths; a larger error, which may be the teacher's, counts linearly
_ROUNDING = 0.3  # of that scale, within which an error counts by its square


class EyeNetwork(torch.nn.Module):
    def __init__(self, examples: Examples) -> None:
        super().__init__()
        self.body = trainable(LAYERS)
        pixel_units = self.body(torch.zeros(2, 1, *examples.patches.shape[2:]))[0].numel()
        site_units = examples.at_sites.shape[-1]
        self.from_pixels = torch.nn.Linear(pixel_units, UNITS[0], bias=False)
        self.site_weights = torch.nn.Parameter(torch.randn(2, site_units, UNITS[0]) / site_units**0.5)
        self.site_bias = torch.nn.Parameter(torch.zeros(2, 1, UNITS[0]))
        self.second = torch.nn.Linear(*UNITS)
        self.output = torch.nn.Linear(UNITS[1], examples.outputs[0, 0].size)

    def forward(self, patches: torch.Tensor, at_sites: torch.Tensor) -> torch.Tensor:
        """Each has the examples first, and then the two eyes."""
        features = self.body(patches.flatten(0, 1)[:, None]).permute(0, 2, 3, 1).flatten(1)
        from_pixels = self.from_pixels(features).unflatten(0, (-1, 2))
        from_sites = at_sites.transpose(0, 1) @ self.site_weights + self.site_bias
        first = relu(from_pixels + from_sites.transpose(0, 1))
        return self.output(relu(self.second(first))).unflatten(-1, (-1, 2))


def loss_of(errors: torch.Tensor) -> torch.Tensor:
    of_opening = errors[..., LOWER_LID, 1] - errors[..., UPPER_LID, 1]
    parts = errors[..., :IRIS, :], of_opening, _GAZE_WEIGHT * errors[..., IRIS, :]
    return torch.stack([smooth_l1_loss(part, torch.zeros_like(part), beta=_ROUNDING) for part in parts]).sum()


def fit(examples: Examples) -> dict[str, np.ndarray]:
    torch.manual_seed(SEED)
    sample = examples.at_sites[::5].astype(np.float32)
    mean, spread = sample.mean(axis=0), (sample.std(axis=0) + 1e-3) / _SITE_GAIN
    at_sites = torch.from_numpy((examples.at_sites - mean) / spread)
    patches = torch.from_numpy(standardised(np.concatenate(examples.patches))).unflatten(0, (-1, 2))
    usual = examples.outputs.mean(axis=(0, 1))
    truths = torch.from_numpy((examples.outputs - usual) / _ERROR_SCALE).float()

    model = EyeNetwork(examples)
    batches = [batch for _ in range(EPOCHS) for batch in torch.randperm(len(truths)).split(BATCH)]
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=len(batches), pct_start=0.1)
    for batch in batches:
        kept = dropout(torch.ones(at_sites.shape[-1]), _SITE_DROPOUT)
        loss = loss_of(model(patches[batch], at_sites[batch] * kept) - truths[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()

    tensors = weights_of(model.body, "eye") | {
        "pixel_weights": model.from_pixels.weight.T.half(),
        "site_weights": (model.site_weights / torch.from_numpy(spread)[..., None]).half(),
        "site_bias": model.site_bias,
        "second_weights": model.second.weight.T,
        "second_bias": model.second.bias,
        "output_weights": _ERROR_SCALE * model.output.weight.T,
        "output_bias": _ERROR_SCALE * model.output.bias + torch.from_numpy(usual).float().ravel(),
    }
    head = {name: values.detach().contiguous().numpy() for name, values in tensors.items()}
    head["site_bias"] -= mean[:, None] @ head["site_weights"].astype(np.float32)
    return head


def agreement(head: dict[str, np.ndarray], examples: Examples) -> pd.DataFrame:
    """With the teacher, of the changes within each clip: the correlation, and the typical error in eye widths."""
    is_open = openings(examples.outputs).mean(axis=1) > SHUT_GAP

    def measures(found: np.ndarray) -> pd.DataFrame:
        gaze = np.where(is_open[:, None, None], found[:, :, IRIS], np.nan)
        down = gaze[..., 1].mean(axis=1)
        across = (gaze[:, 0, 0] - gaze[:, 1, 0]) / 2
        table = pd.DataFrame({"opening": openings(found).mean(axis=1), "gaze across": across, "gaze down": down})
        return table - table.groupby(examples.clips).transform("mean")

    head = {name: weights.astype(np.float32) for name, weights in head.items()}
    found = [apply_eye_head(head, *inputs) for inputs in zip(examples.patches, examples.at_sites, strict=True)]
    ours, theirs = measures(np.array(found)), measures(examples.outputs)
    return pd.DataFrame({"correlation": ours.corrwith(theirs), "median error": (ours - theirs).abs().median()})


def main(shared: Path, work: Path) -> None:
    kinds = portraits, pedfe_frames, natural_frames
    *parts, natural = Parallel(-1)(delayed(kept_examples)(kind, shared, work) for kind in kinds)
    head = fit(Examples(*map(np.concatenate, zip(*parts, strict=True))))
    write_archive(Path("brow_lib/models/eyes.npz"), "brow eye head", 1, CREDIT, head.items())
    print(agreement(head, natural).round(3).to_string())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
