"""The phases through which an action passes, and the columns of a table of them."""

PHASES = ("neutral", "onset", "apex", "offset")
MARK_COLUMNS = ("action", "phase", "start", "end")
