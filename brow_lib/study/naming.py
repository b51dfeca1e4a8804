"""Which of a study's recordings each input is, by its content, and a name for each that is new."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from brow_lib.io.inputs import stem_of
from brow_lib.study.entries import Entry, shared_seconds
from brow_lib.study.listing import still_listed
from brow_lib.tracking.sources import content_digests


def name_inputs(
    wanted: Sequence[Entry], known: Sequence[Entry], home: Path, is_free: Callable[[str, str], bool]
) -> list[Entry]:
    """The `wanted` entries under the names that they have in the study, or are to have.

    Those that come with one name are faces of one recording. `is_free(name, content)` has the last word on a new name.
    """
    inputs = list({entry.name: entry for entry in wanted}.values())
    by_content: dict[str, list[Entry]] = {}
    for entry in {entry.name: entry for entry in known if entry.result}.values():
        by_content.setdefault(entry.content, []).append(entry)
    names = _recognised(inputs, by_content, home)

    staying, found_again = still_listed(known, wanted, home), set(names.values())
    taken = {text.casefold() for entry in staying for text in (entry.name, entry.stem)}
    former = {path: entry for entry in staying if entry.name not in found_again for path in entry.paths(home)}
    remarks = {}
    for new in inputs:
        if new.name not in names:
            path = new.paths(home)[0]
            untaken = (n for n in names_for(new.name, None if path in former else path) if n.casefold() not in taken)
            names[new.name] = next(name for name in untaken if is_free(name, new.content))
            taken.add(names[new.name].casefold())
            remarks[new.name] = _remark(new, former.get(path), by_content.get(new.content, []), home)
    return [replace(entry, name=names[entry.name], remark=remarks.get(entry.name, "")) for entry in wanted]


def _recognised(inputs: Sequence[Entry], by_content: Mapping[str, Sequence[Entry]], home: Path) -> dict[str, str]:
    """The study's name for each input that it has: first those that are still in place, then those that have moved."""
    pairs = []
    for new in inputs:
        # An earlier release's results may not say what content they were of.
        candidates = [*by_content.get(new.content, []), *by_content.get("", [])] if new.content else []
        pairs += [(new, old) for old in candidates if _overlap(new, old)]
    pairs.sort(key=lambda pair: (-_overlap(*pair), pair[0].name != pair[1].name))

    names: dict[str, str] = {}
    claimed: set[str] = set()
    for is_same in (Entry.is_at, _is_moved):
        for new, old in pairs:
            if new.name not in names and old.name not in claimed and is_same(new, old, home):
                names[new.name] = old.name
                claimed.add(old.name)
    return names


def _overlap(new: Entry, old: Entry) -> float:
    """How well two ranges of one file agree. Only a study sheet makes a file into several recordings."""
    one, other = new.request.span, old.request.span
    share = shared_seconds(one, other) / (max(one[1], other[1]) - min(one[0], other[0]))
    if old.is_passage:
        return share if share > (0.5 if new.is_passage else 0.999) else 0.0
    return share if new.is_passage else 1.0


def _is_moved(new: Entry, old: Entry, home: Path) -> bool:
    """A copy under another name, beside an original that is still there, is a recording of its own."""
    paths = old.paths(home)
    is_namesake = stem_of(new.paths(home)[0]) in map(stem_of, paths)
    return bool(old.content) and (is_namesake or old.content not in content_digests(paths, 1))


def names_for(name: str, path: Path | None) -> Iterator[str]:
    """A name, and then others for when it is taken: with its folder, and with numbers."""
    yield name
    if path is not None and (folder := path.parent.name) and folder.isprintable() and not name.startswith(f"{folder}_"):
        yield f"{folder}_{name}"
    yield from (f"{name}_{copy}" for copy in count(2))


def _remark(new: Entry, former: Entry | None, twins: Sequence[Entry], home: Path) -> str:
    if former and former.content != new.content:
        return f"another file was analysed under this path, and stays as {former.name} until `brow remove` takes it out"
    copies = [twin.name for twin in twins if new.content and not new.is_at(twin, home)]
    return f"it is a copy of {copies[0]}, and both are counted" if copies else ""
