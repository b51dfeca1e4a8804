"""From pictures to named points."""
