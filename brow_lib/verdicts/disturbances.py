"""A movement as another recording might show it: with other margins, light and noise. The model learns from both."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from brow_lib.actions.signals import SIGNAL_RATE
from brow_lib.core.timeline import interpolate
from brow_lib.verdicts.bouts import BoutFinder
from brow_lib.verdicts.channels import PARTS, Channels

_MARGIN = round(1.5 * SIGNAL_RATE)  # frames
_LIVELIEST = 0.5  # the furthest that a resting face moves in a margin, as a bout's size
_MOST_TRIMMED = round(0.3 * SIGNAL_RATE)  # frames from a bout's start, which reaches into its onset
# How far a channel strays, in its units, when a PEDFE clip is dimmed or flickers and is tracked afresh. It is shifted
# by about that much throughout, and wanders by as much again.
_USUAL_STRAY = 0.2
_STRAYS = {
    **dict.fromkeys((*PARTS["gaze"], *PARTS["asymmetry"]), 0.4),
    **dict.fromkeys(("cheek_height", "AU25"), 0.5),
}
_STRENGTHS = (0.25, 1.1)  # the range of a copy's share of that
_WANDER = 0.08 * SIGNAL_RATE  # frames over which the noise is smooth


def quiet_spells(stretches: Sequence[Channels]) -> list[np.ndarray]:
    """The quieter half of one person's time, in pieces: their own blinks, glances and fidgets. Each ends at zero."""
    spells, sizes = [], []
    for channels in stretches:
        for first in range(0, len(channels.values) - _MARGIN, _MARGIN // 2):
            spell = channels.values[first : first + _MARGIN]
            size = np.sqrt(np.mean(np.ptp(spell[:, channels.expressive], axis=0) ** 2))
            spells.append((spell - spell[-1]) * _LIVELIEST / max(size, _LIVELIEST))
            sizes.append(size)
    return [spells[number] for number in np.argsort(sizes)[: len(spells) // 2]]


def disturbed(movement: Channels, spells: Sequence[np.ndarray], random: np.random.Generator) -> Channels:
    """The movement, found afresh in a disturbed copy of its channels."""
    values = movement.values[random.integers(min(_MOST_TRIMMED, len(movement.values) // 3) + 1) :]
    if spells:
        before, after = (spells[number] for number in random.integers(len(spells), size=2))
        values = np.vstack([values[0] + before, values, values[-1] + after[::-1]])
    stray = random.uniform(*_STRENGTHS) * np.array([_STRAYS.get(name, _USUAL_STRAY) for name in movement.names])
    noise = gaussian_filter1d(random.normal(size=values.shape), _WANDER, axis=0)
    values = values + stray * (noise / noise.std() + random.normal(size=len(stray)))
    copy = replace(movement, times=np.arange(len(values)) / SIGNAL_RATE, values=values)
    if bout := max(BoutFinder(copy), key=lambda own: own.size, default=None):
        return replace(copy, times=bout.times, values=interpolate(copy.times, values, bout.times))
    return movement
