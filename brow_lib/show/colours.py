"""Colours from Okabe and Ito's palette, which colour-blind readers can tell apart."""

PHASE_COLOURS = {"onset": "#009E73", "apex": "#E69F00", "offset": "#56B4E9"}
LABEL_COLOURS = {"posed": "#D55E00", "spontaneous": "#0072B2"}
