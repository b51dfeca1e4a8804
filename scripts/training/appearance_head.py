"""Fitting the head that `brow_lib.tracking.appearance` applies. This alone needs torch."""

from dataclasses import dataclass

import numpy as np
import torch
from sklearn.linear_model import Ridge
from torch.nn.functional import binary_cross_entropy_with_logits, dropout, relu

from brow_lib.tracking.appearance import CODED_ACTIONS, HALVES, REGIONS

OUTPUTS = (*CODED_ACTIONS, *REGIONS)
_FROM_UPPER_HALF = {"AU1", "AU2", "AU4", "AU5", "AU7", "AU43", "brows", "eyes"}
_FROM_BOTH_HALVES = {"AU6", "AU9", "cheeks"}
# Which outputs each half of the face may inform.
_OUTPUT_MASK = torch.tensor(
    [
        [name in _FROM_UPPER_HALF | _FROM_BOTH_HALVES for name in OUTPUTS],
        [name not in _FROM_UPPER_HALF for name in OUTPUTS],
    ]
)[:, None]

MEMBERS, SITE_UNITS, HIDDEN_UNITS = 3, 20, 64
# An action's one logit also says whether its grade reaches B, C, D and E, each by a threshold that is learnt.
# So it goes on rising where the action is already certain.
_GRADE_STEPS, _FIRST_THRESHOLDS, GRADE_WEIGHT = torch.arange(2.0, 6), torch.tensor([0.7, 3.0, 5.5, 8.0]), 0.5
EPOCHS, BATCH, LEARNING_RATE, WEIGHT_DECAY = 6, 128, 3e-3, 0.2
SITE_DROPOUT, HIDDEN_DROPOUT = 0.2, 0.2
_AGE_STRIDE, _AGE_PENALTY = 2, 3e4  # one shot of each sitting is enough
_WHITENING_FLOOR = 0.1  # of a channel's variance; weaker directions are not blown up
_PLACE_FLOOR = 0.003  # eye distances; likewise for a site that hardly moves


@dataclass(frozen=True)
class Examples:
    channels: np.ndarray  # (examples, halves, sites, channels), as `read_sites` gives them, in 16 bits
    places: np.ndarray  # (examples, halves, sites, 3)
    truths: np.ndarray  # (examples, OUTPUTS), from 0 to 1, or NaN
    grades: np.ndarray  # (examples, CODED_ACTIONS), from 0 to 5, or NaN
    people: np.ndarray


class Member(torch.nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        halves, sites = HALVES.shape

        def weights(inputs: int, outputs: int) -> torch.nn.Parameter:
            return torch.nn.Parameter(torch.randn(halves, inputs, outputs) / (3 * inputs) ** 0.5)

        self.site_weights = weights(channels, SITE_UNITS)
        self.site_bias = torch.nn.Parameter(torch.zeros(halves, sites, SITE_UNITS))
        self.hidden_weights = weights(sites * SITE_UNITS, HIDDEN_UNITS)
        self.place_weights = torch.nn.Parameter(torch.zeros(halves, sites * 3, HIDDEN_UNITS))
        self.hidden_bias = torch.nn.Parameter(torch.zeros(halves, 1, HIDDEN_UNITS))
        self.output_weights = weights(HIDDEN_UNITS, len(OUTPUTS))
        self.output_bias = torch.nn.Parameter(torch.zeros(len(OUTPUTS)))
        self.thresholds = torch.nn.Parameter(torch.zeros(len(CODED_ACTIONS), len(_GRADE_STEPS)))

    def forward(self, channels: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
        """The inputs' axes are half, example, site and value. Dropout is always on, since NumPy applies the result."""
        at_sites = (channels.flatten(1, 2) @ self.site_weights).unflatten(1, channels.shape[1:3])
        kept = dropout(torch.ones_like(at_sites[..., :1]), SITE_DROPOUT)
        at_sites = relu(at_sites + self.site_bias[:, None]) * kept
        hidden = at_sites.flatten(2) @ self.hidden_weights + (places * kept).flatten(2) @ self.place_weights
        logits = dropout(relu(hidden + self.hidden_bias), HIDDEN_DROPOUT) @ (self.output_weights * _OUTPUT_MASK)
        return logits.sum(dim=0) + self.output_bias


class Trainer:
    """Standardises the examples once, for any number of heads."""

    def __init__(self, examples: Examples) -> None:
        sample = examples.channels[:: len(examples.truths) // 2000 + 1].astype(np.float32)
        self._channel_mean = sample.mean(axis=0)
        self._whitening = _whitening((sample - self._channel_mean).reshape(-1, sample.shape[-1]))
        self._place_mean = examples.places.mean(axis=0)
        self._place_spread = examples.places.std(axis=0) + _PLACE_FLOOR

        mean, whitening = torch.from_numpy(self._channel_mean), torch.from_numpy(self._whitening).float()
        parts = torch.from_numpy(examples.channels).split(BATCH)
        self._channels = torch.cat([((part - mean) @ whitening).half().transpose(0, 1) for part in parts], dim=1)
        places = (examples.places - self._place_mean) / self._place_spread
        self._places = torch.from_numpy(places).transpose(0, 1).float()
        self._truths = torch.from_numpy(examples.truths).float()
        self._grades = torch.from_numpy(examples.grades).float() + 0 * self._truths[:, : len(CODED_ACTIONS)]

    def fit(self, used: np.ndarray, seed: int) -> dict[str, np.ndarray]:
        """A head for `apply_head`, from the examples where `used` is true."""
        torch.manual_seed(seed)
        members = [self._fit_member(torch.from_numpy(np.flatnonzero(used))) for _ in range(MEMBERS)]
        head = {name: np.stack([member[name].numpy() for member in members]) for name in members[0]}
        del head["thresholds"]

        # The standardising and the ensemble's mean are folded into the weights.
        head["site_weights"] = self._whitening @ head["site_weights"]
        head["site_bias"] -= self._channel_mean @ head["site_weights"]
        head["place_weights"] /= self._place_spread.reshape(len(HALVES), -1, 1)
        head["hidden_bias"] -= self._place_mean.reshape(len(HALVES), 1, -1) @ head["place_weights"]
        head["output_weights"] = (head["output_weights"] * _OUTPUT_MASK.numpy()).reshape(-1, len(OUTPUTS)) / MEMBERS
        head["output_bias"] = head["output_bias"].mean(axis=0)
        return head | {"hidden_weights": head["hidden_weights"].astype(np.float16)}  # most of the file

    def _fit_member(self, rows: torch.Tensor) -> dict[str, torch.Tensor]:
        member = Member(self._channels.shape[-1])
        batches = [batch for _ in range(EPOCHS) for batch in rows[torch.randperm(len(rows))].split(BATCH)]
        optimiser = torch.optim.AdamW(member.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, LEARNING_RATE, total_steps=len(batches), pct_start=0.15, cycle_momentum=False
        )
        for batch in batches:
            logits = member(self._channels.index_select(1, batch).float(), self._places.index_select(1, batch))
            above = logits[:, : len(CODED_ACTIONS), None] - _FIRST_THRESHOLDS - member.thresholds
            reaches = (self._grades[batch, :, None] - _GRADE_STEPS + 1).clip(0, 1)
            loss = _loss(logits, self._truths[batch]) + GRADE_WEIGHT * _loss(above, reaches)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
        return member.state_dict()


def fit_age(channels: np.ndarray, ages: np.ndarray) -> dict[str, np.ndarray]:
    """A ridge from the sites' channels to how old a face looks, on the examples whose age is known."""
    rows = np.flatnonzero(np.isfinite(ages))[::_AGE_STRIDE]
    inputs = channels[rows].reshape(len(rows), -1).astype(np.float32)
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-3
    ridge = Ridge(_AGE_PENALTY).fit((inputs - mean) / spread, ages[rows])
    weights = (ridge.coef_ / spread).astype(np.float32)
    return {"age_weights": weights, "age_bias": np.array([ridge.intercept_ - mean @ weights], np.float32)}


def _loss(logits: torch.Tensor, truths: torch.Tensor) -> torch.Tensor:
    """The cross-entropy for each example, over the truths that are known."""
    known = truths.isfinite().float()
    return binary_cross_entropy_with_logits(logits, truths.nan_to_num(), known, reduction="sum") / len(logits)


def _whitening(centred: np.ndarray) -> np.ndarray:
    spread = centred.std(axis=0) + 1e-3
    scaled = centred / spread
    variances, directions = np.linalg.eigh(scaled.T @ scaled / len(scaled))
    return (directions / np.sqrt(variances + _WHITENING_FLOOR)) @ directions.T / spread[:, None]
