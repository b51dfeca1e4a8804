"""Arrays in, arrays out: registration, smoothing, features, segments and dynamics."""
