"""The colours of every figure, page and overlay."""

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
PHASE_COLOURS = {"onset": "#009E73", "apex": "#E69F00", "offset": "#56B4E9"}
LABEL_COLOURS = {"posed": "#D55E00", "spontaneous": "#0072B2"}
CONDITION_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
