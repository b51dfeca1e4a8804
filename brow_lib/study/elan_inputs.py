"""ELAN files that a run meets: those in the study's folder, and those given as inputs."""

from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.core.errors import InputError
from brow_lib.core.settings import TrackSettings
from brow_lib.io.elan import ElanDraft, read_elan
from brow_lib.io.files import content_digest, link_from
from brow_lib.study.elan_notes import notes_of, request_of
from brow_lib.study.entries import Entry, Request
from brow_lib.study.listing import elan_names
from brow_lib.study.publishing import video_of
from brow_lib.study.study import Study


def changed_elans(study: Study) -> dict[str, str]:
    """By name, the recording's content for each ELAN file in the folder that someone has made or changed."""
    owned = {entry.elan: entry.content for entry in study.entries if entry.result}
    changed = {}
    for path in sorted(study.home.glob("[!.]*.eaf")):
        if study.folder.owner_of(path.name) is None:
            changed[path.name] = owned.get(path.name, "")
            with suppress(InputError):
                changed[path.name] = read_elan(path).notes.get("content", changed[path.name])
    return changed


def entry_for_elan(elan: Path, asked: Entry, study: Study) -> Entry:
    """The recording that an ELAN file belongs to, with the file's settings wherever the run gives none."""
    file = read_elan(elan)
    content = file.notes.get("content", "")
    places = [*(elan.parent / place for place in file.notes.get("source", [])), *file.media]
    places += [elan.parent / place.name for place in places]
    places += [path for entry in study.entries if entry.content == content for path in entry.paths(study.home)]
    if not content:
        file.events(ACTIONS)  # someone else's file must have tiers that we can read
    if not places:
        raise InputError(elan, "it links no recording. Link one in ELAN")
    try:
        path = replace(asked, places=tuple(str(p.absolute()) for p in places), content=content).locate(study.home)
    except InputError as error:
        if any(place.exists() for place in places):
            raise InputError(elan, f"{places[0].name} is not the recording that it marks. Put that one back") from error
        raise InputError(elan, f"its recording, {places[0].name}, was not found. Put the two in one folder") from error
    then, unset = request_of(file), asdict(TrackSettings())
    given = {name: value for name, value in asdict(asked.request.settings).items() if value != unset[name]}
    if given.keys() & {"start", "end"}:
        given = {"start": None, "end": None} | given
    neutral = then.neutral if asked.request.neutral is None else asked.request.neutral
    request = replace(asked.request, settings=replace(then.settings, **given), neutral=neutral)
    places_now = link_from(study.home, path), str(path)
    return replace(asked, path=str(path), places=places_now, content=content_digest(path), request=request)


def take_in(elan: Path, entry: Entry, study: Study) -> str:
    """The file's name in the study's folder. One from elsewhere is copied there, so that its marks stay."""
    file = read_elan(elan)
    if "content" in file.notes and elan.parent.samefile(study.home):
        return elan.name
    for name in elan_names(entry.name):
        if not (target := study.home / name).exists():
            break
        with suppress(InputError):
            there = read_elan(target)
            if there.tiers == file.tiers and there.notes.get("content") == entry.content:
                return name
    draft = ElanDraft(replace(file, path=target), ACTIONS)
    if video := video_of(entry, study.home):
        draft.link(video)
    whole = replace(entry, request=Request(replace(entry.request.settings, start=None, end=None)))
    draft.save(target, notes_of(whole) | file.notes | {"source": entry.places})
    return name
