"""A study's list of entries: how a run's outcomes join it, and what each face's files are called."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from brow_lib.io.outputs import OutputFolder
from brow_lib.study.entries import Entry


def still_listed(known: Sequence[Entry], tried: Sequence[Entry], home: Path) -> list[Entry]:
    """A failure is listed until its input is tried again or, if that could not even be read, until the next run."""
    places = {entry.paths(home)[0] for entry in tried}
    spellings = {entry.path for entry in tried}

    def is_retried(entry: Entry) -> bool:
        return entry.path in spellings or not places.isdisjoint(entry.paths(home))

    return [entry for entry in known if entry.result or (entry.content and not is_retried(entry))]


def merged(known: Sequence[Entry], new: Sequence[Entry], home: Path) -> list[Entry]:
    """In the order in which recordings first came. A failure never displaces results."""
    if not new:
        return list(known)
    entries = {entry.id: entry for entry in still_listed(known, new, home)}
    # An earlier release may have given the largest face another number.
    renewed = {entry.name for entry in new if entry.result and entry.key and entry.request.wants_largest}
    for face, entry in list(entries.items()):
        if entry.name in renewed and not entry.key and entry.request.wants_largest:
            del entries[face]
    analysed = {entry.name for entry in [*entries.values(), *new] if entry.result}
    for entry in new:
        is_news = entry.id not in entries and (entry.request.settings.face or entry.name not in analysed)
        if entry.result or is_news:
            entries[entry.id] = entry

    # All faces of a recording follow it when it moves.
    latest = {entry.name: entry for entry in new if entry.result}
    for face, entry in entries.items():
        if moved := latest.get(entry.name):
            entries[face] = replace(entry, path=moved.path, places=moved.places)

    order: dict[str, int] = {}
    for entry in [*known, *new]:
        order.setdefault(entry.name, len(order))
    return sorted(entries.values(), key=lambda entry: (order[entry.name], entry.face))


def with_file_names(entries: Sequence[Entry], folder: OutputFolder) -> list[Entry]:
    """A recording's first face has its plain name. No ELAN file that is someone else's is ever named."""
    stems = {entry.stem.casefold() for entry in entries}
    elans = {entry.elan.casefold() for entry in entries}
    named = []
    for entry in entries:
        if entry.result and not entry.stem:
            entry = replace(entry, stem=next(stem for stem in _stems(entry) if stem.casefold() not in stems))
        if entry.result and not entry.elan:
            entry = _with_elan(entry, elans, folder)
        stems.add(entry.stem.casefold())
        elans.add(entry.elan.casefold())
        named.append(entry)
    return named


def elan_names(stem: str) -> Iterator[str]:
    yield f"{stem}.eaf"
    yield from (f"{stem}.{copy}.eaf" for copy in count(2))


def _stems(entry: Entry) -> Iterator[str]:
    yield entry.name
    yield from (f"{entry.name}.face{entry.face}" + "_" * more for more in count())


def _with_elan(entry: Entry, taken: set[str], folder: OutputFolder) -> Entry:
    unclaimed = (name for name in elan_names(entry.stem) if name.casefold() not in taken)
    elan = next(name for name in unclaimed if folder.may_replace(name, entry.content))
    if folder.may_replace(f"{entry.stem}.eaf", entry.content):
        return replace(entry, elan=elan)
    left = f"{entry.stem}.eaf is someone's other work, so it was left as it is: correct {elan}"
    return replace(entry, elan=elan, remark="; ".join(filter(None, [entry.remark, left])))
