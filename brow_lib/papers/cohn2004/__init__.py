"""Cohn and Schmidt (2004): posed or spontaneous, from the timing of a smile."""
