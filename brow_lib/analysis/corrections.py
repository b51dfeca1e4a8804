"""Finding a person's corrections in ELAN files, and making sure that no run overwrites them."""

import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.analysis.batch import content_digest
from brow_lib.analysis.findings import Request
from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.settings import TrackSettings
from brow_lib.io.elan import read_elan


def elan_notes(path: Path, request: Request, home: Path) -> dict[str, Any]:
    """What an ELAN file in the folder `home` must remember for its recording to be analysed the same way again."""
    settings = asdict(request.settings) | {"init": request.settings.init and str(request.settings.init)}
    places = [Path(os.path.relpath(path, home)).as_posix(), str(path)]
    return {"source": places, "content": content_digest(path), "settings": settings, "neutral": request.neutral}


def from_elan_input(elan: Path, request: Request) -> tuple[Path, Request]:
    """The recording that an ELAN file given as an input belongs to, and the request to measure its marks."""
    file = read_elan(elan)
    try:
        places = [*(elan.parent / place for place in file.notes.get("source", [])), *file.media]
        if "settings" in file.notes:
            request = replace(request, settings=TrackSettings(**file.notes["settings"]))
    except (BrowError, KeyError, TypeError, AttributeError) as error:
        raise InputError(elan, "its record of the analysis is damaged") from error
    found = next(
        (place for place in [*places, *(elan.parent / place.name for place in places)] if place.exists()), None
    )
    if found is None:
        raise InputError(
            elan, f"its recording{f', {places[0].name},' if places else ''} was not found. Put the two in one folder"
        )
    neutral = file.notes.get("neutral") if request.neutral is None else request.neutral
    return Path(os.path.abspath(found)), replace(request, marks=elan, neutral=neutral)  # noqa: PTH100


def with_corrections(path: Path, request: Request, earlier: Path) -> tuple[Request, str]:
    """The request, with the marks in the ELAN file that an earlier run left if someone has corrected them.

    The note is empty only if that file may be replaced.
    """
    if not earlier.exists():
        return request, ""
    try:
        file = read_elan(earlier)
    except InputError:
        return request, f"{earlier.name} cannot be read, and was left as it is"
    if request.marks and request.marks.samefile(earlier):
        return request, f"measured from the marks in {earlier.name}"
    if not file.is_edited:
        return request, ""
    same_face = (
        file.notes.get("content") == content_digest(path) and file.notes["settings"]["face"] == request.settings.face
    )
    if request.marks is None and file.is_corrected(ACTIONS) and same_face:
        return replace(request, marks=earlier), f"measured from the corrections in {earlier.name}"
    return request, f"{earlier.name} holds someone's work, so it was left as it is, and not used"
