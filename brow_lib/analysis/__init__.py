"""From a user's recordings to an output folder: batches, corrections and tables."""
