"""Valstar, Pantic, Ambadar and Cohn (2006): posed or spontaneous, from the timing of brow actions."""
