"""The files that a study reads and writes: ELAN, marks, trials, sheets, and outputs that replace nobody's work."""
