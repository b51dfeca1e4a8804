"""Saying what a person's ELAN file has lost since the study last read it, as when an older copy was put over it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from brow_lib.core.errors import InputError
from brow_lib.core.spans import seconds_in, spans_without
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.events import ADDED, CHANGED, overlap_test
from brow_lib.tool.formats.elan import ElanFile, read_elan
from brow_lib.tool.formats.elan_writing import blank_elan
from brow_lib.tool.study.belonging import signature_in
from brow_lib.tool.study.coding import Coding, read_coding
from brow_lib.tool.study.corrections import Corrections
from brow_lib.tool.study.keeping import KeptRecords
from brow_lib.tool.study.records import Face
from brow_lib.tool.study.signatures import Fit, fit
from brow_lib.tool.study.versions import Versions, names_with_versions

_MOST_NAMED = 5
_ROUNDING = 0.01  # seconds


def keep_versions(study: KeptRecords, faces: Iterable[Face], coders: list[str | None]) -> Iterator[str]:
    """Keep a copy of each ELAN file that has changed, and say what went. One that was once a face's is watched on."""
    owners = {face.elan_of(coder): (face, coder) for face in faces for coder in coders}
    for name in dict.fromkeys([*owners, *names_with_versions(study.home)]):
        versions = Versions(study.home, name)
        before = versions.latest
        is_ours = study.folder.may_replace(name)
        if (is_ours and not before) or versions.is_kept():
            continue
        with suppress(InputError):  # a file that cannot be read fails with its cause when it is measured
            file = blank_elan(study.home / name) if is_ours else read_elan(study.home / name)
            if is_ours:
                versions.note_gone()
            else:
                versions.keep()
            lost = _lost(study, read_elan(before), file, owners.get(name)) if before else []
            if before and lost:
                kept = before.relative_to(study.home).as_posix()
                yield f"{name} no longer has {' or '.join(lost)}. The file as it was is kept as {kept}"


def _lost(study: KeptRecords, before: ElanFile, file: ElanFile, owner: tuple[Face, str | None] | None) -> list[str]:
    codes = [*ACTIONS, *(owner[0].codes if owner else ())]
    earlier, now = (read_coding(one, one.codes(codes), automatic=()) for one in (before, file))
    has_other_signature = before.notes.get("signature") != file.notes.get("signature")
    if has_other_signature and fit(signature_in(before), signature_in(file)) is Fit.OTHER:
        now = Coding()
    elif owner and file.tiers and _lacking(earlier, now):
        face, coder = owner
        with suppress(InputError):  # the review's edits may be put back from its journal
            now = Corrections(file, face, study.scores(face), coder).coding
    return _lacking(earlier, now)


def _lacking(earlier: Coding, now: Coding) -> list[str]:
    lost = []
    is_still_marked = overlap_test(mark for mark in now.marks if mark.origin in (ADDED, CHANGED))
    marks = [mark for mark in earlier.marks if mark.origin in (ADDED, CHANGED) and not is_still_marked(mark)]
    if marks:
        named = ", ".join(f"{mark.action} at {mark.start:.2f} s" for mark in marks[:_MOST_NAMED])
        more = f" and {len(marks) - _MOST_NAMED} more" if len(marks) > _MOST_NAMED else ""
        lost.append(f"the coder's {named}{more}")
    is_still_rejected = overlap_test(now.rejected)
    returned = [event for event in earlier.rejected if not is_still_rejected(event)]
    if returned:
        lost.append(f"the rejection of {len(returned)} of the program's events")
    unchecked = [spans_without(spans, now.checked.of(action)) for action, spans in earlier.checked.spans.items()]
    seconds = max(map(seconds_in, unchecked), default=0)
    if seconds > _ROUNDING:
        lost.append(f"{seconds:.1f} s of checked time")
    return lost
