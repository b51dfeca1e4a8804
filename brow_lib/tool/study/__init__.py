"""A study: the folder of `brow analyze`, with a record for each recording, and its tables and report."""
