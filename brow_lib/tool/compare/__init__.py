"""`brow compare`, which tests whether conditions differ, and `brow agree`, which compares two coders."""
