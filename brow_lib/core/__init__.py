"""What every other package shares: tracks, points, events, verdicts, settings, limits, errors and time."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "events": ["Event"],
        "points": ["PAPER_POINTS", "TEN_POINTS", "both"],
        "settings": ["TRACKERS"],
        "tracks": ["longest_stretch"],
        "verdicts": ["verdicts_from"],
    },
)
