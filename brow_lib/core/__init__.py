"""What every other package shares: tracks, points, events, verdicts, settings, limits, errors and time."""
