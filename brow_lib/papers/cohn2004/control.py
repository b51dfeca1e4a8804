"""A fair control: smiles that differ just as the paper's Table 1 says, added to real tracks."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from brow_lib.core.points import TEN_POINTS, both
from brow_lib.core.tracks import Track
from brow_lib.papers.cohn2004 import published
from brow_lib.simulate.tracks import ease

_START_SECONDS = 0.1  # of rest before the onset


def draw_published_smiles(rng: np.random.Generator) -> pd.DataFrame:
    """The paper's 48 spontaneous and 33 posed smiles, with a `label`, `duration`, `amplitude` and `ratio`.

    Both measures are lognormal, with the means and deviations of Table 1. Their logarithms correlate as Fig. 4's R²
    says. The ratio is not drawn, so its coming out as published is a check of all this.
    """
    groups = []
    for place, (group, label) in enumerate(published.GROUPS.items()):
        means, deviations = np.array([published.TABLE_1[name] for name in ("duration", "amplitude")])[..., place].T
        log_variances = np.log1p((deviations / means) ** 2)
        correlation = np.sqrt(published.REGRESSIONS[f"{group}_r2"])
        covariance = np.sqrt(np.outer(log_variances, log_variances)) * [[1, correlation], [correlation, 1]]
        logs = rng.multivariate_normal(np.log(means) - log_variances / 2, covariance, published.GROUP_SIZES[place])
        groups.append(pd.DataFrame(np.exp(logs), columns=["duration", "amplitude"]).assign(label=label))
    smiles = pd.concat(groups, ignore_index=True)
    return smiles.assign(ratio=smiles["duration"] / smiles["amplitude"])


def add_smile(track: Track, duration: float, amplitude: float) -> Track:
    """A track's ten points, with both lip corners drawn out by `amplitude` mouth widths in `duration` seconds."""
    corners = [TEN_POINTS.index(name) for name in both("lip_corner")]
    points = track.select(TEN_POINTS)
    right, left = points[track.tracked.argmax(), corners]
    strength = amplitude * ease((track.times - track.times[0] - _START_SECONDS) / duration)
    points[:, corners] += np.multiply.outer(strength, [right - left, left - right])
    return Track.from_points(track.times, points)


def plant_published_smiles(
    clips: pd.DataFrame, tracks: Mapping[str, Track], rng: np.random.Generator
) -> tuple[pd.DataFrame, dict[str, Track]]:
    """One study of the paper's size, with each of `draw_published_smiles` added to a track that is drawn at random.

    Parameters
    ----------
    clips : DataFrame
        With `recording` and `subject`.
    tracks : mapping of str to Track
        By recording: those without a smile of their own. With fewer than 81, the study is that much smaller.
    rng : Generator

    Returns
    -------
    planted : DataFrame
        `recording`, `subject` and the new `label`.
    tracks : dict of str to Track
    """
    backgrounds = clips[clips["recording"].isin(list(tracks))].sample(frac=1, random_state=rng)
    smiles = draw_published_smiles(rng).sample(frac=1, random_state=rng).head(len(backgrounds))
    planted = backgrounds[["recording", "subject"]].head(len(smiles)).assign(label=smiles["label"].to_numpy())
    smiling = {
        name: add_smile(tracks[name], smile.duration, smile.amplitude)
        for name, smile in zip(planted["recording"], smiles.itertuples(), strict=True)
    }
    return planted, smiling
