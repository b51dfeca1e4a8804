"""The notes that tie an ELAN file to one face of one recording."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.points import both
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Track
from brow_lib.io.elan import ElanFile
from brow_lib.study.entries import Entry, Request


def request_of(file: ElanFile) -> Request:
    try:
        return Request(TrackSettings(**file.notes.get("settings", {})), file.notes.get("neutral"))
    except (BrowError, TypeError) as error:
        raise InputError(file.path, "its record of the analysis is damaged") from error


def notes_of(entry: Entry) -> dict[str, Any]:
    """What ties a file to its recording."""
    settings = asdict(entry.request.settings)
    settings["init"] = settings["init"] and str(settings["init"])
    settings["face"] = entry.face if entry.request.everyone else settings["face"]
    return {"source": entry.places, "content": entry.content, "settings": settings, "neutral": entry.request.neutral}


def is_of_face(file: ElanFile, entry: Entry, track: Track, known: Iterable[Entry]) -> bool:
    """By where the face is, since faces are numbered anew when the range changes; failing that, by its number.

    `known` are the recording's faces in the study, which tell the number for a file of release 0.1.0.
    """
    then, now = request_of(file).settings, entry.request.settings
    listed = next((own.face for own in known if own.elan == file.path.name), None)
    same_number = file.notes.get("face", then.face or listed) == entry.face
    if "face" not in file.notes:
        return same_number or (then.face is None and entry.request.wants_largest)
    sightings = np.reshape(file.notes["sightings"], (-1, 3))
    _, rows, own = np.intersect1d(track.frames[track.tracked], sightings[:, 0], return_indices=True)
    if not len(rows):
        return same_number
    corners = track.select(both("eye_inner"))[track.tracked][rows]
    between_corners = np.linalg.norm(np.diff(corners, axis=1), axis=2)
    moved = np.abs(corners.mean(axis=1) - sightings[own, 1:]) / between_corners
    same_x, same_y = np.median(moved, axis=0) < 1
    if then.mirrored != now.mirrored:  # the picture's width is not known, so x cannot be compared
        return bool(same_y and same_number)
    return bool(same_x and same_y)
