"""The brow paper's point detector and its two trackers."""
