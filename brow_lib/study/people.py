"""Each face's track, and one resting face for the recordings of one person."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from brow_lib.actions.measuring import measure
from brow_lib.actions.rest_sharing import shared_rest
from brow_lib.core.errors import BrowError, InputError, MeasureError
from brow_lib.core.tracks import Track
from brow_lib.study.entries import Entry
from brow_lib.tracking.sources import CACHE, cached_tracks, is_footage, kept_tracks

_AROUND_NEUTRAL = 120.0  # seconds on either side of a named neutral time by which it is checked


def tracks_of(path: Path, entry: Entry, home: Path, progress: bool = False) -> list[Track]:
    """The one face that the entry asks for, or everyone's."""
    request = entry.request
    tracks = kept_tracks(path, request.settings, home / CACHE, progress, entry.content, request.everyone)
    if not (request.everyone and request.settings.face):
        return tracks
    return [_pick(tracks, request.settings.face, path)]


def track_again(entry: Entry, home: Path) -> Track:
    """The track of a face that has results. While the cache has it, the video is not needed."""
    request = entry.request
    tracks = cached_tracks(entry.content, request.settings, home / CACHE, request.everyone)
    tracks = tracks or tracks_of(entry.locate(home), entry, home)
    return _pick(tracks, entry.face, Path(entry.path)) if request.everyone else tracks[0]


def with_shared_rests(entries: Sequence[Entry], home: Path, run_each: Callable[..., dict[str, Any]]) -> list[Entry]:
    """First tracks the videos that several entries need, each once, so that their later work finds them cached."""
    people: dict[str, list[Entry]] = {}
    for entry in entries:
        if (subject := (entry.request.columns or {}).get("subject")) and not entry.request.wants_all and entry.content:
            people.setdefault(subject, []).append(entry)
    people = {subject: own for subject, own in people.items() if len(own) > 1}
    needed = [entry for own in people.values() for entry in own]
    needed += [entry for entry in entries if entry.request.everyone and not entry.request.wants_all]
    videos = {entry.name: (path, entry, home) for entry in needed if is_footage(path := entry.paths(home)[-1])}
    failures = {name: error for name, error in run_each(_track, videos).items() if isinstance(error, InputError)}
    tasks = {
        subject: (own[0].paths(home)[-1], [entry for entry in own if entry.name not in failures], home)
        for subject, own in people.items()
    }
    rests: dict[tuple[str, int], dict[str, Any]] = {}
    for subject, rest in run_each(_rest_of, tasks).items():
        if not isinstance(rest, InputError):
            rests |= {entry.id: rest for entry in people[subject]}

    def prepared(entry: Entry) -> Entry:
        if entry.name in failures:
            return replace(entry, failure=failures[entry.name].about(entry.paths(home)[-1]))
        return replace(entry, request=replace(entry.request, rest=rests.get(entry.id)))

    return [prepared(entry) for entry in entries]


def _track(path: Path, entry: Entry, home: Path) -> None:
    kept_tracks(path, entry.request.settings, home / CACHE, content=entry.content, everyone=entry.request.everyone)


def _rest_of(_: Path, entries: Sequence[Entry], home: Path) -> dict[str, Any] | None:
    """The face at a neutral time that one of the rows names or, without one, the rest that all of them show."""

    def tracks(own: Sequence[Entry]) -> Iterator[Track]:
        for entry in own:
            with suppress(BrowError):  # it fails with its cause when it is analysed
                yield tracks_of(entry.paths(home)[-1], entry, home)[0]

    for entry in entries:
        if (time := entry.request.neutral) is not None:
            for track in tracks([entry]):
                with suppress(MeasureError):
                    rest = measure(track.between(time - _AROUND_NEUTRAL, time + _AROUND_NEUTRAL), time).rest
                    if rest and rest.is_named:
                        return asdict(replace(rest, time=None, is_named=False))
    return asdict(shared_rest(tracks(entries)))


def _pick(tracks: Sequence[Track], face: int, path: Path) -> Track:
    found = next((track for track in tracks if (track.face or 1) == face), None)
    if found is None:
        raise InputError(path, f"face {face} was asked for, but {len(tracks)} found")
    return found
