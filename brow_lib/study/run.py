"""One run of `analyze` on a study: which inputs are which recordings, what is left to do, and doing it."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from brow_lib.core.errors import InputError
from brow_lib.core.parallel import Result, run_each
from brow_lib.io.files import code_digest, digest_of, file_digest, refuse_overwriting
from brow_lib.study.designs import TrialsFile
from brow_lib.study.elan_inputs import changed_elans, entry_for_elan, take_in
from brow_lib.study.entries import Entry
from brow_lib.study.examine import MODELS, RESULTS, Task, examine
from brow_lib.study.frames import FRAMES_SUFFIX
from brow_lib.study.naming import name_inputs
from brow_lib.study.people import with_shared_rests
from brow_lib.study.publishing import STUDY_FILES
from brow_lib.study.study import Study
from brow_lib.tracking.sources import content_digests
from brow_lib.verdicts.model import Model
from brow_lib.verdicts.model_files import save_model


@dataclass(frozen=True)
class Run:
    study: Study
    overlay: bool = False
    jobs: int = -1
    scheduler: str | None = None
    progress: bool = False

    def analyse(self, wanted: Sequence[Entry], model: Model | None, trials: TrialsFile | None) -> list[Entry]:
        """An entry for each face of each wanted recording, or one that says why it failed."""
        study = self.study
        refuse_overwriting((Path(entry.path) for entry in wanted), (study.home / name for name in STUDY_FILES))
        with study.folder.staging() as stage:
            study.reload()
            elans = changed_elans(study)
            paths = [Path(entry.places[-1]) for entry in wanted]
            entries = self._identified(wanted, self._stored(model, stage))
            entries = name_inputs(entries, study.entries, study.home, partial(self._is_free, elans=elans))
            others: list[Entry] = []
            if trials:
                names = {entry.name for entry in entries}
                others = [entry for entry in study.entries if entry.result and entry.name not in names]
                entries, others = trials.assign(entries, others)
            entries = with_shared_rests(entries, study.home, self._run_each)
            outcomes = self._outcomes(entries, paths, elans, stage)
            if study.entries and not any(entry.content for entry in outcomes):
                return outcomes  # a mistyped input changes nothing
            stale = [replace(entry, marks_digest="to be measured again") for entry in others]
            return study.update([*outcomes, *stale], stage, self.jobs)[: len(outcomes)]

    def _run_each(self, job: Callable[..., Result], tasks: Mapping[str, tuple]) -> dict[str, Result | InputError]:
        return run_each(job, tasks, self.jobs, self.progress, self.scheduler) if tasks else {}

    def _stored(self, model: Model | None, stage: Path) -> str:
        """The study keeps a copy of a model, to judge corrections with."""
        if model is None:
            return ""
        save_model(model, draft := stage / "model.npz")
        (self.study.home / MODELS).mkdir(exist_ok=True)
        return Path(shutil.copy(draft, self.study.home / MODELS / f"{file_digest(draft)}.npz")).name

    def _identified(self, wanted: Sequence[Entry], model: str) -> list[Entry]:
        """With each one's content. An ELAN file stands for its recording."""
        entries = []
        paths = [Path(entry.places[-1]) for entry in wanted]
        for entry, path, content in zip(wanted, paths, content_digests(paths, self.jobs), strict=True):
            entry = replace(entry, content=content, request=replace(entry.request, model=model))
            if _is_elan(path):
                try:
                    entry = entry_for_elan(path, entry, self.study)
                except InputError as error:
                    entry = replace(entry, content="", failure=error.about(path))
            entries.append(entry)
        return entries

    def _is_free(self, name: str, content: str, elans: Mapping[str, str]) -> bool:
        """A name whose ELAN file marks another recording is not given again."""
        marked = elans.get(f"{name}.eaf") or self.study.folder.owner_of(f"{name}.eaf")
        return not content or marked in (None, "", content)

    def _outcomes(
        self, entries: Sequence[Entry], paths: Sequence[Path], elans: Mapping[str, str], stage: Path
    ) -> list[Entry]:
        known: dict[str, list[Entry]] = {}
        for entry in self.study.entries:
            if entry.result:
                known.setdefault(entry.name, []).append(entry)
        owners = {own.elan: own for faces in known.values() for own in faces}
        done, tasks = {}, {}
        for number, (entry, path) in enumerate(zip(entries, paths, strict=True)):
            faces = known.get(entry.name, [])
            entry = replace(entry, key=digest_of([entry.content, asdict(entry.request), self._inputs(entry)]))
            if entry.failure:
                done[str(number)] = [entry]
                continue
            given = take_in(path, entry, self.study) if _is_elan(path) else ""
            own = [name for name, content in elans.items() if content and _may_use(name, content, entry, owners, faces)]
            task = Task(entry, self.study.home, tuple(faces), tuple(dict.fromkeys(filter(None, [*own, given]))), given)
            if finished := self._finished(task):
                done[str(number)] = finished
            else:
                alone = self.progress and len(entries) == 1
                tasks[str(number)] = (entry.paths(self.study.home)[-1], task, stage, self.overlay, alone)
        for key, outcome in self._run_each(examine, tasks).items():
            path, task = tasks[key][:2]
            done[key] = [_failed(task.entry, outcome, path)] if isinstance(outcome, InputError) else outcome
        return [entry for number in range(len(entries)) for entry in done[str(number)]]

    def _inputs(self, entry: Entry) -> list[str]:
        init = entry.request.settings.init
        return [code_digest(), *content_digests([init] if init else [], 1)]

    def _finished(self, task: Task) -> list[Entry]:
        """The study's own entries, if nothing that they depend on has changed."""
        entry = task.entry
        same = [own for own in task.known if own.key == entry.key and own.is_published and own.places == entry.places]
        is_whole = all((task.home / RESULTS / own.result).exists() and not own.failure for own in same)
        is_whole = is_whole and self.study.folder.owner_of(entry.name + FRAMES_SUFFIX) == entry.content
        if self.overlay or task.given or entry.request.wants_all:
            return []
        if not is_whole or set(task.elans) - {own.elan for own in task.known}:
            return []
        return [replace(own, path=entry.path, remark="") for own in same]


def _is_elan(path: Path) -> bool:
    return path.suffix.lower() == ".eaf"


def _may_use(name: str, content: str, entry: Entry, owners: Mapping[str, Entry], faces: Sequence[Entry]) -> bool:
    """A copy of a recording has corrections of its own, but a new passage starts from those of its file."""
    owner = owners.get(name)
    if content != entry.content:
        return False
    return owner is None or owner.name == entry.name or (not faces and owner.places == entry.places)


def _failed(entry: Entry, error: InputError, path: Path) -> Entry:
    # A folder that holds no recording was most likely mistyped.
    content = "" if entry.content and path.is_dir() and not any(path.iterdir()) else entry.content
    return replace(entry, failure=error.about(path), content=content, face=entry.request.settings.face or 1)
