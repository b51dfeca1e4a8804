"""Whose marks an ELAN file holds. Every file that is read for a face, or given to one, is asked here."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from brow_lib.core.errors import InputError
from brow_lib.tool.formats.elan import ElanFile
from brow_lib.tool.study.coding import settings_in
from brow_lib.tool.study.records import Face
from brow_lib.tool.study.signatures import Fit, Signature, fit


def fit_of(file: ElanFile, face: Face) -> Fit:
    """It is `UNKNOWN` for a file that names no recording, or that names the face's and can say no more."""
    if "content" not in file.notes:
        return Fit.UNKNOWN
    found = fit(signature_in(file), signature_of(face))
    if found is Fit.UNKNOWN and not names_recording_of(file, face):
        return Fit.OTHER
    return found


def is_surely_of(file: ElanFile, face: Face) -> bool:
    """What it takes for a file to become a face's. Where the movement cannot tell, file and number must be the same."""
    found = fit_of(file, face)
    if found is not Fit.UNKNOWN or not names_recording_of(file, face):
        return found.is_sure
    number = file.notes.get("face", settings_in(file).face)
    if number is None:
        return not face.wish.pick and (face.wish.face is None or len(face.company) == 1)
    return bool(number == face.number)


def names_recording_of(file: ElanFile, face: Face) -> bool:
    return file.notes.get("content") in (*face.row.digests, *face.files.encodings)


def signature_of(face: Face) -> Signature | None:
    if not face.tracked.signature:
        return None
    path = face.row.folder / face.tracked.signature
    try:
        return Signature.load(path)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(face.row.name, f"{path.name} is missing from its record, or damaged. Restore it") from error


def signature_in(file: ElanFile) -> Signature | None:
    notes = file.notes
    if "content" not in notes:
        return None
    try:
        if "signature" in notes:
            return Signature.from_json(notes["signature"])
        return signature_from_places(notes.get("sightings", ()), notes["content"], settings_in(file).mirrored)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(file.path, "its record of the analysis is damaged") from error


def signature_from_places(places: Sequence[Sequence[Any]], content: str, is_mirrored: bool) -> Signature | None:
    """From some frames' numbers with the face's x and y, which is all that the ELAN files of 0.2.0 and 0.3.0 hold."""
    if not places:
        return None
    frames, x, y = np.array(places, float).T
    return Signature((content,), is_mirrored, None, {"frame": frames, "x": x, "y": y, "size": np.full(len(x), np.nan)})
