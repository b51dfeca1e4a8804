"""The figure of docs/events.md, from a committed track: python scripts/draw_event.py"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from brow_lib.io.packed_tracks import read_packed
from brow_lib.show import shade_phases, use_style
from brow_lib.tool.actions.measuring import measure

TRACK, ACTION = Path("data/pedfe/tracks/56_fs_1.track.npz"), "AU2"
FIGURE = Path("docs/event.png")


def main() -> None:
    measured = measure(read_packed(TRACK))
    activation = measured.stretches[0].activations[ACTION]
    times, level = activation.times, activation.level
    peak = int(level.argmax())
    # The furthest that the face has come, read from either end towards the peak.
    furthest = np.append(np.maximum.accumulate(level[:peak]), np.maximum.accumulate(level[peak:][::-1])[::-1])
    curves = {
        "Score:\nwhether": activation.score,
        "Level $x$:\nwhen\n(eye distances)": level,
        "Speed $v$\n(eye distances\na second)": np.abs(np.gradient(furthest, times)),
    }

    use_style()
    figure, panels = plt.subplots(len(curves), sharex=True, figsize=(7.5, 5))
    for panel, (label, values) in zip(panels, curves.items(), strict=True):
        phases = shade_phases(panel, measured.segments.query("action == @ACTION"))
        panel.plot(times, values, color="black")
        panel.set_ylabel(label, rotation=0, ha="right", va="center")
    panels[0].axhline(0.5, color="grey", linestyle=":")
    panels[0].set_ylim(0, 1.05)
    panels[1].axhline(0, color="grey", linestyle=":")
    panels[-1].set_xlabel("Seconds")
    figure.legend(handles=phases, loc="outside upper center", ncols=len(phases))
    figure.savefig(FIGURE, dpi=100)


if __name__ == "__main__":
    main()
