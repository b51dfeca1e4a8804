"""SRT and WebVTT subtitles."""

import html
import io
import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from brow_lib.core.errors import InputError
from brow_lib.io.tables import decode_text
from brow_lib.tool.formats.elan import Interval

_TIMING_AND_TEXT = re.compile(r"^\d+:[\d:.,]+ *-+>.*\n.", re.MULTILINE)
_BLANK_FIRST_LINES = re.compile(r"(-->.*\n)(?:[ \t]+\n)+")
_SCROLL_SECONDS = 0.01  # of the cue in which YouTube moves a line up


class _Cue(NamedTuple):
    start: float
    end: float
    lines: list[str]


def read_subtitles(path: Path) -> list[Interval]:
    """Each cue with its words. Captions that roll, as YouTube's automatic ones do, give each line once."""
    intervals = []
    shown: list[str] = []  # the lines of the cue before
    has_scrolled = False
    for start, end, lines in _read_cues(path):
        is_scroll = round(end - start, 3) <= _SCROLL_SECONDS and set(lines) <= set(shown)
        if not is_scroll:
            keeps_line = has_scrolled and len(lines) > 1 and lines[:1] == shown
            new_lines = lines[1:] if keeps_line else lines
            intervals.append((start, end, " ".join(new_lines)))
        shown = lines
        has_scrolled = is_scroll
    return intervals


def _read_cues(path: Path) -> list[_Cue]:
    import webvtt  # here, since it slows every start and is seldom needed

    text = "\n".join(decode_text(path.read_bytes())[0].strip().splitlines())
    # A line of spaces ends a cue, as people mean it to, unless it stands before the cue's text.
    text = _BLANK_FIRST_LINES.sub(r"\1", text)
    text = "\n".join(line.strip() for line in text.splitlines())
    try:
        captions = webvtt.WebVTT.from_buffer(io.StringIO(text), format=path.suffix.lower().removeprefix(".")).captions
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError) as error:
        raise InputError(path, f"not subtitles that can be read ({error}). Save them as SRT or WebVTT") from error
    found = sum(bool(caption.lines) for caption in captions)
    written = len(_TIMING_AND_TEXT.findall(text))
    if found < written:  # the library passes over a damaged cue
        raise InputError(path, f"only {found} of its {written} cues can be read. Save it again in a subtitle editor")
    cues = []
    for caption in captions:
        lines = [" ".join(line.split()) for line in html.unescape(caption.text).splitlines()]
        cues.append(_Cue(_seconds(caption.start), _seconds(caption.end), [line for line in lines if line]))
    return cues


def _seconds(timestamp: str) -> float:
    return round(pd.Timedelta(timestamp).total_seconds(), 3)
