"""Decoding a video into the frames that a player shows, with their true times."""

from brow_lib.io.video.reader import Video

__all__ = ["Video"]
