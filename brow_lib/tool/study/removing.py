"""`remove`, which takes recordings out of a study with all that it made of them, as when someone withdraws."""

import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from brow_lib.core.errors import InputError
from brow_lib.core.parallel import run_each
from brow_lib.tool.formats.elan import read_elan
from brow_lib.tool.study.editing import write_all_coder_tables
from brow_lib.tool.study.marks_files import coders_in
from brow_lib.tool.study.migration.first_formats import EARLIER
from brow_lib.tool.study.records import CODERS, Face
from brow_lib.tool.study.rows import Plan
from brow_lib.tool.study.run import Run
from brow_lib.tool.study.store import Study, open_study
from brow_lib.tool.study.tables import STUDY_FILES
from brow_lib.tool.study.versions import VERSIONS, Versions
from brow_lib.tracking.keeping import CACHE, cached_files


def remove(output: str | os.PathLike[str], recordings: str | Iterable[str], *, face: int | None = None) -> list[str]:
    """Take recordings out of a study, and delete all that it made of them. The recordings themselves are not touched.

    Parameters
    ----------
    output
        The study's folder.
    recordings
        Their names, as in recordings.csv.
    face
        Only this face of them.

    Returns
    -------
    list of str
        The files that still hold something of them, and stay because people made or changed them: corrections, further
        coders' marks, edited tables and copies of their records. Corrections are used again if a recording returns.
    """
    names = [recordings] if isinstance(recordings, str) else list(dict.fromkeys(recordings))
    study = open_study(output, may_lack=names if face is None else ())
    with study.folder.lock("run"):
        study.reload()
        gone: list[Face] = []
        amended = []
        dropped = []
        for name in names:
            if name in study.lacking:
                continue
            record = study.records.get(name)
            faces = [one for one in record.faces if face in (None, one.number)] if record else []
            if not record or not faces:
                raise InputError(study.home, f"it has no recording {name!r}. recordings.csv lists their names")
            gone += faces
            rest = record.without(faces)
            if rest.has_failed:
                dropped.append(record)
            else:
                amended.append(rest)
        # Of a record that is lost, only the usual names of its files are known.
        of_lost = [path for name in study.lacking for path in (f"{name}.eaf", f"{VERSIONS}/{name}")]
        Run(study, Plan((), tuple(amended), tuple(dropped)), partial(run_each, jobs=1)).carry_out()
        write_all_coder_tables(study)
        _delete_traces(gone, study)
        kept = _files_that_stay(gone, study) + [name for name in of_lost if (study.home / name).exists()]
    study.folder.report_left()
    return kept


def _delete_traces(gone: Sequence[Face], study: Study) -> None:
    """What we keep of these faces outside their records."""
    home = study.home
    for face in gone:
        for file in cached_files(face.row.content, home / CACHE):
            file.unlink(missing_ok=True)
        if face.files.stem:
            for name in (face.elan, face.page, face.row.frames_file):
                (home / EARLIER / name).unlink(missing_ok=True)
            for coder in coders_in(home):
                shutil.rmtree(Versions(home, face.elan_of(coder)).folder, ignore_errors=True)
    staying = {digest for record in study.records.values() for digest in record.digests}
    for file in _marks_of(_digests_of(gone) - staying, (home / VERSIONS).rglob("*.eaf")):
        shutil.rmtree(file.parent, ignore_errors=True)


def _files_that_stay(gone: Sequence[Face], study: Study) -> list[str]:
    home = study.home
    coders = coders_in(home)
    names = []
    for face in gone:
        if face.files.stem:
            names += [face.elan, face.page, face.overlay, face.row.frames_file]
            names += [face.elan_of(coder) for coder in coders[1:]]
    files = [home / name for name in names if not study.folder.may_replace(name)]

    in_use = {home / face.elan_of(coder) for face in study.faces for coder in coders}
    elans = [*home.glob("[!.]*.eaf"), *home.glob(f"{CODERS}/*/[!.]*.eaf")]
    files += _marks_of(_digests_of(gone), [file for file in elans if file not in in_use])

    spellings = [face.row.name.encode() for face in gone]
    tables = [home / name for name in STUDY_FILES if not study.folder.may_replace(name)]
    tables += [home / EARLIER / name for name in STUDY_FILES]
    for table in tables:
        content = table.read_bytes() if table.is_file() else b""
        if any(spelling in content for spelling in spellings):
            files.append(table)
    for folder in sorted(study.folder.records.iterdir()):
        is_stray = folder.is_dir() and all(record.row.folder != folder for record in study.records.values())
        if is_stray and any(cached_files(face.row.content, folder) for face in gone):
            files.append(folder)
    return list(dict.fromkeys(file.relative_to(home).as_posix() for file in files))


def _digests_of(faces: Iterable[Face]) -> set[str]:
    return {digest for face in faces for digest in (*face.row.digests, *face.files.encodings)}


def _marks_of(digests: set[str], files: Iterable[Path]) -> list[Path]:
    found = []
    for file in files if digests else ():
        with suppress(InputError):
            if read_elan(file).notes.get("content") in digests:
                found.append(file)
    return found
