"""The files that show a study: tables and a report for all of it, and a few for each face."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

from brow_lib.io.elan import blank_elan
from brow_lib.io.inputs import OVERLAY_SUFFIX
from brow_lib.io.outputs import OutputFolder, write_json
from brow_lib.io.tables import write_table
from brow_lib.study.corrections import Corrections, Offer, journal_of
from brow_lib.study.entries import Entry
from brow_lib.study.examine import RESULTS
from brow_lib.study.findings import Findings
from brow_lib.study.frames import FRAMES_SUFFIX, join_frames
from brow_lib.study.methods import methods_paragraph, run_record
from brow_lib.study.report import write_index, write_recording_page
from brow_lib.study.tables import Result, row_of, tables_of
from brow_lib.tracking.sources import is_footage

STUDY = "analyze"  # the owner of the files that cover every recording
STUDY_FILES = ("recordings.csv", "events.csv", "segments.csv", "summary.csv", "report.html")


def files_of(entry: Entry) -> list[str]:
    return [entry.elan, page_of(entry), entry.stem + OVERLAY_SUFFIX, entry.name + FRAMES_SUFFIX] if entry.result else []


def page_of(entry: Entry) -> str:
    return f"pages/{entry.stem}.html"


def video_of(entry: Entry, home: Path, has_overlay: bool = False) -> Path | None:
    """What ELAN can play: the recording if it is a video, and otherwise its overlay if it has one."""
    paths, overlay = entry.paths(home), home / (entry.stem + OVERLAY_SUFFIX)
    path = next((path for path in paths if path.exists()), paths[0])
    if is_footage(path) and not path.is_dir():
        return path
    return overlay if has_overlay or overlay.exists() else None


@contextmanager
def publish(
    folder: OutputFolder,
    results: Sequence[Result],
    drafts: Path,
    stage: Path | None,
    drafted: Mapping[tuple[str, int], str],
) -> Iterator[None]:
    """Write every file into `drafts` on entering, and move them into the folder on leaving.

    `drafted` gives the name under which each new entry's files wait in `stage`. Without a stage, it names the faces
    that stay of a recording that has lost others.
    """
    elans, shown = drafts / "elan", drafts / "shown"
    shown.mkdir()
    owners: dict[str, str] = {}
    overlays = {}
    for entry, _ in results:
        overlay = entry.stem + OVERLAY_SUFFIX
        if stage and entry.id in drafted and (waiting := stage / (drafted[entry.id] + OVERLAY_SUFFIX)).exists():
            waiting.replace(shown / overlay)
        if entry.result and ((shown / overlay).exists() or (folder.path / overlay).exists()):
            overlays[entry.id] = overlay
        owners |= dict.fromkeys(files_of(entry), entry.content)
    for entry, _ in results:
        if entry.result and not (entry.is_published and (folder.path / entry.elan).exists()):
            offer = _write_page(shown / page_of(entry), entry, folder.path, overlays.get(entry.id))
            if offer.actions and folder.may_replace(entry.elan, entry.content):
                _write_elan(elans / entry.elan, entry, offer, folder.path, entry.id in overlays)
    _write_frames(folder, [entry for entry, found in results if found], shown, stage, drafted)
    _write_tables(folder, results, shown, overlays)
    written = [file.name for file in elans.glob("*.eaf")]
    yield
    folder.publish(elans, STUDY, owners, beside=False)  # one that was saved just now is read at the next update
    with folder.lock("files"):
        for name in written:
            if folder.may_replace(name, owners[name]):
                journal_of(folder.path, name).unlink(missing_ok=True)
    folder.publish(shown, STUDY, owners)


def _write_page(draft: Path, entry: Entry, home: Path, overlay: str | None) -> Offer:
    """Gives the only part of the findings that is still needed, since those of hours take tens of megabytes."""
    found = Findings.load(home / RESULTS / entry.result)
    write_recording_page(draft, row_of(entry, found), found, overlay)
    return found.offer


def _write_elan(draft: Path, entry: Entry, offer: Offer, home: Path, has_overlay: bool) -> None:
    Corrections(blank_elan(home / entry.elan), entry, offer, home).save(draft, video_of(entry, home, has_overlay))


def _write_frames(
    folder: OutputFolder,
    entries: Sequence[Entry],
    drafts: Path,
    stage: Path | None,
    drafted: Mapping[tuple[str, int], str],
) -> None:
    for name, group in groupby(entries, lambda entry: entry.name):
        faces, file = list(group), name + FRAMES_SUFFIX
        waiting = {own.face: stage / (drafted[own.id] + FRAMES_SUFFIX) for own in faces if stage and own.id in drafted}
        if len(waiting) == len(faces) == 1:
            waiting[faces[0].face].replace(drafts / file)
        elif any(own.id in drafted for own in faces):
            join_frames(drafts / file, waiting, folder.latest(file, faces[0].content), [own.face for own in faces])


def _write_tables(
    folder: OutputFolder, results: Sequence[Result], drafts: Path, overlays: Mapping[tuple[str, int], str]
) -> None:
    tables = tables_of(results)
    is_wanted = {name: len(getattr(tables, name)) > 0 for name in ("trials", "time_courses", "synchrony")}
    is_wanted["automatic"] = any(found and found.automatic is not None for _, found in results)
    for name, table in vars(tables).items():
        if is_wanted.get(name, True) or STUDY in folder.owners(f"{name}.csv"):
            write_table(table, drafts / f"{name}.csv")
    methods = methods_paragraph(results)
    write_json(drafts / "run.json", run_record(results) | {"methods": methods}, indent=1)
    cards = {repr(card): card for _, found in results if found for card in found.cards}
    pages = {entry.id: page_of(entry) for entry, found in results if found}
    write_index(drafts / "report.html", tables, pages, overlays, list(cards.values()), methods)
