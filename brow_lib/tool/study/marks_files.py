"""Which ELAN files are each face's. No file that is someone's work goes to a face that it does not surely fit."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from brow_lib.core.errors import InputError
from brow_lib.core.spans import overlap_seconds
from brow_lib.io.files import present_digest
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.formats.elan import ElanFile, read_elan
from brow_lib.tool.formats.elan_writing import ElanDraft
from brow_lib.tool.formats.outputs import OutputFolder
from brow_lib.tool.study.belonging import is_surely_of, names_recording_of
from brow_lib.tool.study.coding import settings_in
from brow_lib.tool.study.corrections import notes_of
from brow_lib.tool.study.records import CODERS, WHOLE, Face, Record
from brow_lib.tool.study.versions import Versions


def coders_in(home: Path) -> list[str | None]:
    """The first coder, who has no name, and each further one."""
    return [None, *sorted(path.name for path in (home / CODERS).glob("*") if path.is_dir())]


class MarksFiles:
    """The ELAN files in a study's folder. One that someone has saved, and that none of these records has, is loose."""

    def __init__(self, folder: OutputFolder, records: Iterable[Record]) -> None:
        self._folder = folder
        self._home = folder.path
        self.coders = coders_in(self._home)
        faces = [face for record in records for face in record.faces if face.files.stem]
        self._stems = {face.files.stem.casefold() for face in faces}
        self._taken = {face.elan_of(coder).casefold() for face in faces for coder in self.coders}
        self._loose = {coder: self._loose_files(coder) for coder in self.coders}
        self._loose_at_first = {coder: dict(files) for coder, files in self._loose.items()}

    def loose(self, face: Face, coder: str | None) -> dict[str, ElanFile]:
        """By name, those that were made on this face."""
        return {name: file for name, file in self._loose[coder].items() if file and self._fits(file, face)}

    def found_again(self, face: Face, coder: str | None) -> list[ElanFile]:
        """The face's loose files, and any that another of its passages has just taken."""
        others = [file for name, file in self._loose_at_first[coder].items() if name != face.elan_of(coder)]
        return [file for file in others if file and self._fits(file, face)]

    def named(self, face: Face) -> Face:
        """With a stem and an ELAN file. One that has none takes the loose file that was made on it."""
        if not face.files.stem:
            stem = self._free_stem(face)
            face = replace(face, files=replace(face.files, stem=stem, journal=_free_journal(face, stem)))
        for coder in self.coders:
            name = face.elan_of(coder)
            if not name or not (self._home / name).exists():
                face = self._with_file(face, coder, self._left_behind(face, coder) or name or self._new_elan(face))
            self._loose[coder].pop(face.elan_of(coder), None)
        return face

    def given(self, path: Path, record: Record) -> Record:
        """The ELAN file that was the input becomes that of the face that it marks."""
        file = read_elan(path)
        faces = record.measured
        if "content" in file.notes:
            faces = [face for face in faces if is_surely_of(file, face)]
        elif len(faces) > 1:
            faces = [face for face in faces if face.wish == record.row.wishes[-1]]
        if len(faces) != 1:
            raise InputError(path, "its marks are of another face than the one that --face and --start pick")
        face = self.named(faces[0])
        face = self._with_file(face, None, self._take_in(file, face))
        self._loose[None].pop(face.elan, None)
        return record.with_faces([replace(face, files=replace(face.files, is_trusted=True))])

    def renamed(self, face: Face, earlier_name: str) -> Face:
        """Move the face's files to its recording's new name. Those that a kill leaves moved are found as loose ones."""
        if not face.files.stem.startswith(earlier_name):
            return face
        stem = face.row.name + face.files.stem.removeprefix(earlier_name)
        renamed = replace(face, files=replace(face.files, stem=stem))
        self._move(face.overlay, renamed.overlay)
        for coder in self.coders:
            name = Path(face.elan_of(coder))
            target = name
            if name.name.startswith(earlier_name):
                target = name.with_name(face.row.name + name.name.removeprefix(earlier_name))
            is_free = self._folder.may_replace(target.as_posix())
            if is_free and not self._folder.may_replace(name.as_posix()):
                (self._home / name).replace(self._home / target)
                Versions(self._home, name.as_posix()).go_on_as(target.as_posix())
            renamed = self._with_file(renamed, coder, (target if is_free else name).as_posix())
        return renamed

    def remarked(self, record: Record) -> Record:
        """With a remark on each loose file of the recording, so that no work is passed over in silence."""
        faces = []
        for face in record.measured:
            remarks = []
            own_name = f"{face.files.stem}.eaf"
            if face.elan != own_name and own_name in self._loose[None] and self._folder.may_replace(face.elan):
                remarks.append(f"{own_name} is not this face's, so it was left as it is: correct {face.elan}")
            unused = self.unused(record) if face is record.measured[0] else []
            if unused:
                remarks.append(f"not used: {', '.join(unused)}. To use the marks in an ELAN file, give it as the input")
            if face.remark != "; ".join(remarks):
                faces.append(replace(face, remark="; ".join(remarks)))
        return record.with_faces(faces) if faces else record

    def unused(self, record: Record) -> list[str]:
        """The loose files that are of this recording or, if they do not say, are named like its own."""
        names = []
        for files in self._loose.values():
            for name, file in files.items():
                if file and "content" in file.notes:
                    is_of_it = any(names_recording_of(file, face) for face in record.measured)
                else:
                    is_of_it = name != f"{record.name}.eaf" and _is_named_after(Path(name).name, record.name)
                if is_of_it and not self._is_absorbed(name, record.faces):
                    names.append(name)
        return names

    def _is_absorbed(self, name: str, faces: Sequence[Face]) -> bool:
        digest = present_digest(self._home / name)
        return any(digest in face.files.absorbed for face in faces)

    def _loose_files(self, coder: str | None) -> dict[str, ElanFile | None]:
        """One that cannot be read is None."""
        folder = self._home / CODERS / coder if coder else self._home
        files: dict[str, ElanFile | None] = {}
        for path in sorted(folder.glob("[!.]*.eaf")):
            name = path.relative_to(self._home).as_posix()
            if name.casefold() not in self._taken and not self._folder.may_replace(name):
                files[name] = None
                with suppress(InputError):
                    files[name] = read_elan(path)
        return files

    def _fits(self, file: ElanFile, face: Face) -> bool:
        with suppress(InputError):
            # Among many files, a few seconds of some other may move alike. So movement alone makes no claim.
            return names_recording_of(file, face) and is_surely_of(file, face)
        return False

    def _with_file(self, face: Face, coder: str | None, name: str) -> Face:
        self._taken.add(name.casefold())
        if name == face.elan_of(coder):
            return face
        if coder is None:
            return replace(face, files=replace(face.files, elan=name))
        return replace(face, files=replace(face.files, of_coders={**face.files.of_coders, coder: name}))

    def _left_behind(self, face: Face, coder: str | None) -> str:
        """As after a recording was removed, or a file renamed. Among several, only the face's own name decides."""
        names = []
        for name, file in self.loose(face, coder).items():
            shares_time = face.row.sheet_range == WHOLE or overlap_seconds(settings_in(file).span, face.row.passage)
            if shares_time and not self._is_absorbed(name, [face]):
                names.append(name)
        own = [name for name in names if Path(name).stem == face.files.stem]
        candidates = own or names
        return candidates[0] if len(candidates) == 1 else ""

    def _free_stem(self, face: Face) -> str:
        """A recording's first face has its plain name, unless a further coder's file of that name marks another."""
        numbered = f"{face.row.name}.face{face.number}"
        stems = (face.row.name if more < 0 else numbered + "_" * more for more in count(-1))
        stem = next(stem for stem in stems if stem.casefold() not in self._stems and self._is_free_for(stem, face))
        self._stems.add(stem.casefold())
        return stem

    def _is_free_for(self, stem: str, face: Face) -> bool:
        for coder in self.coders[1:]:
            name = f"{CODERS}/{coder}/{stem}.eaf"
            if (self._home / name).exists() and name not in self.loose(face, coder):
                return False
        return True

    def _new_elan(self, face: Face) -> str:
        return next(name for name in self._unclaimed(face) if self._folder.may_replace(name))

    def _unclaimed(self, face: Face) -> Iterator[str]:
        for copy in count(1):
            name = f"{face.files.stem}.eaf" if copy == 1 else f"{face.files.stem}.{copy}.eaf"
            if name == face.elan or name.casefold() not in self._taken:
                yield name

    def _take_in(self, file: ElanFile, face: Face) -> str:
        """The file's name in the study's folder. One from elsewhere is copied there, so that its marks stay."""
        is_anothers = file.path.name != face.elan and file.path.name.casefold() in self._taken
        if "content" in file.notes and file.path.parent.samefile(self._home) and not is_anothers:
            return file.path.name
        for name in self._unclaimed(face):
            if self._folder.may_replace(name):
                break
            with suppress(InputError):
                there = read_elan(self._home / name)
                if there.tiers == file.tiers and is_surely_of(there, face):
                    return name
        draft = ElanDraft(replace(file, path=self._home / name), ACTIONS)
        if video := face.video():
            draft.link(video)
        notes = notes_of(face)
        notes["settings"] |= {"start": None, "end": None}
        draft.save(self._home / name, notes | file.notes | {"source": face.row.places})
        return name

    def _move(self, name: str, target: str) -> None:
        if (self._home / name).exists() and not (self._home / target).exists():
            (self._home / name).replace(self._home / target)


def _free_journal(face: Face, stem: str) -> str:
    """The face whose place it takes may have had the same stem, and its edits must not be replayed on this one."""
    taken = {file.stem for file in (face.row.folder / "edits").rglob("*.json")}
    names = (stem + "_" * more for more in count())
    return next(name for name in names if name not in taken)


def _is_named_after(file: str, recording: str) -> bool:
    rest = file.removeprefix(recording)
    return rest != file and not rest[0].isalnum()
