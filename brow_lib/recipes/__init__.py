"""Named choices of stages: the two papers' and ours."""
