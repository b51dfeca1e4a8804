"""Listing a known corpus from its folder as it is distributed."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from brow_lib.core.errors import InputError
from brow_lib.core.phases import PHASES
from brow_lib.core.points import LANDMARKS_68
from brow_lib.core.spans import joined_spans
from brow_lib.core.tracks import Source, Track
from brow_lib.io.names import POINTS_SUFFIX, VIDEO_SUFFIXES, natural_order, pictures_in
from brow_lib.io.points_files import write_points
from brow_lib.io.tables import write_table
from brow_lib.io.xml_files import read_xml

FrameSpan = tuple[str, str, int, int]  # an action, its phase or "", and its first and last frame, counted from 0

_CK_RATE = 30  # frames a second
_DISFA_RATE = 20  # frames a second
_DISFA_ACTIONS = ("AU1", "AU2", "AU4", "AU12")  # those that the two papers study
_DISFA_MARGIN_FRAMES = 10  # of rest on either side of an episode
_PAST_THE_END = 10**6  # a frame that no MMI clip reaches
_UVA_NEMO_NAME = re.compile(r"(?P<subject>\d+)_(?P<kind>deliberate|spontaneous)_smile_\d+")

_PEDFE_NAME = re.compile(r"(?P<subject>\d+)_(?P<emotion>[fsrtpd])(?P<kind>[gs])_\d+")
_PEDFE_EMOTIONS = {
    "f": "happiness",
    "s": "surprise",
    "r": "anger",
    "t": "sadness",
    "p": "fear",
    "d": "disgust",
}


def list_corpus(corpus: str, folder: Path, extras: Path) -> pd.DataFrame:
    """A corpus's manifest rows. Its annotations and landmarks are converted into the folder `extras`."""
    if not folder.is_dir():
        raise InputError(folder, "no such folder")
    readers = {
        "pedfe": lambda: pedfe(folder),
        "mmi": lambda: mmi(folder, extras),
        "ck": lambda: ck(folder, extras),
        "disfa": lambda: disfa(folder, extras),
        "uva-nemo": lambda: uva_nemo(folder),
    }
    try:
        rows = readers[corpus]()
    except (ValueError, KeyError, IndexError) as error:
        raise InputError(folder, f"a label file is not laid out as {corpus} lays them out ({error})") from error
    if rows.empty:
        raise InputError(folder, f"no recordings of {corpus} are in it. docs/inputs.md gives the layout expected")
    return rows.assign(dataset=corpus, path=[str(path.absolute()) for path in rows["path"]])


def pedfe(folder: Path) -> pd.DataFrame:
    """In a name such as 10_fs_1, f is the emotion, and s (simulated) or g (genuine) the kind."""
    rows = []
    for video in _videos(folder):
        name = _PEDFE_NAME.fullmatch(video.stem.strip().lower())
        if name:
            label = "posed" if name["kind"] == "s" else "spontaneous"
            rows.append((video, name["subject"], label, "pedfe", _PEDFE_EMOTIONS[name["emotion"]]))
    return pd.DataFrame(rows, columns=["path", "subject", "label", "dataset", "emotion"])


def mmi(folder: Path, extras: Path) -> pd.DataFrame:
    """Every session is taken as posed. `view` is passed on, so that profile views can be removed."""
    rows = []
    for video in _videos(folder):
        session = video.with_name("session.xml")
        if not session.is_file():
            continue
        root = read_xml(session)
        subjects = [element.get("id") for element in root.iter("subject") if element.get("id")]
        subject = subjects[0] if subjects else video.stem.partition("-")[0]
        views = [element.get("view", "") for element in root.iter("track")]
        view = views[0] if views else ""
        coding = video.with_name(f"{video.stem}-oao_aucs.xml")
        annotations: Path | str = ""
        if coding.is_file():
            annotations = _save_marks(_mmi_marks(coding), extras / f"{video.parent.name}_{video.stem}.csv")
        rows.append({"path": video, "subject": subject, "label": "posed", "annotations": annotations, "view": view})
    return pd.DataFrame(rows)


def ck(folder: Path, extras: Path) -> pd.DataFrame:
    """A sequence's frames or, without them, its landmarks. Its AUs are coded only for the last frame, the apex."""
    files = sorted(folder.rglob("S[0-9]*_[0-9]*_[0-9]*"), key=natural_order)
    rows = []
    sequences = ["_".join(file.name.split("_")[:2]) for file in files]
    for sequence, sequence_files in pd.Series(files, dtype=object).groupby(sequences):
        frames = [file for file in sequence_files if file.suffix.lower() == ".png"]
        landmarks = [file for file in sequence_files if file.name.endswith("_landmarks.txt")]
        if not frames and not landmarks:
            continue
        if frames and len(pictures_in(frames[0].parent)) > len(frames):
            raise InputError(
                frames[0].parent,
                f"it holds other pictures besides those of {sequence}. Give each sequence its own folder",
            )
        if frames:
            path = frames[0].parent
        else:
            path = extras / f"{sequence}{POINTS_SUFFIX}"
            write_points(_ck_track(landmarks), path)
        row = {
            "path": path,
            "subject": sequence.partition("_")[0],
            "label": "posed",
            "fps": _CK_RATE,
            "annotations": "",
        }
        codings = [file for file in sequence_files if file.name.endswith("_facs.txt")]
        last_frame = len(frames or landmarks) - 1
        for coding in codings:
            numbers = coding.read_text().split()[::2]  # an intensity of 0 means present but ungraded
            marks = [(f"AU{float(number):.0f}", "", 0, last_frame) for number in numbers]
            row["annotations"] = _save_marks(marks, extras / f"{sequence}.csv")
        rows.append(row)
    return pd.DataFrame(rows)


def disfa(folder: Path, extras: Path) -> pd.DataFrame:
    """A row for each episode of brow action or smiling, since both papers need short clips that start at rest."""
    rows = []
    videos = sorted(_videos(folder), key=lambda video: "left" not in video.name.lower())
    subjects = {file.name.partition("_")[0] for file in folder.rglob("SN*_au*.txt")}
    for subject in sorted(subjects):
        video = next((video for video in videos if subject in video.name), None)
        if video is None:
            raise InputError(folder, f"it has labels for {subject} but no video with {subject} in its name")
        marks: list[FrameSpan] = []
        for action in _DISFA_ACTIONS:
            for file in folder.rglob(f"{subject}_{action.lower()}.txt"):
                marks += _disfa_marks(file, action)
        row = {"path": video, "subject": subject, "label": "spontaneous", "fps": _DISFA_RATE}
        row["annotations"] = _save_marks(marks, extras / f"{subject}.csv")
        episodes = _episodes(marks)
        if episodes:
            rows += [row | {"start": first / _DISFA_RATE, "end": last / _DISFA_RATE} for first, last in episodes]
        else:
            rows.append(row)
    return pd.DataFrame(rows)


def uva_nemo(folder: Path) -> pd.DataFrame:
    """The name gives the person and the kind; the details file, where it is found, adds gender and age."""
    details: dict[str, dict[str, str]] = {}
    for file in folder.rglob("*File_Details.txt"):
        lines = file.read_text(encoding="latin-1").splitlines()
        for line in lines[5:]:
            cells = line.split()
            if len(cells) >= 5:
                details[Path(cells[0]).stem] = {"subject": cells[1], "gender": cells[2], "age": cells[3]}
    rows = []
    for video in _videos(folder):
        name = _UVA_NEMO_NAME.fullmatch(video.stem)
        if name:
            label = "posed" if name["kind"] == "deliberate" else "spontaneous"
            row = {"path": video, "subject": name["subject"], "label": label}
            rows.append(row | details.get(video.stem, {}))
    return pd.DataFrame(rows)


def _ck_track(landmark_files: list[Path]) -> Track:
    numbered = np.array([np.loadtxt(file).reshape(68, 2) for file in landmark_files])
    named = np.stack([numbered[:, list(group)].mean(axis=1) for group in LANDMARKS_68.values()], axis=1)
    times = (np.arange(len(named)) / _CK_RATE).round(6)
    return Track.from_points(times, named, LANDMARKS_68, Source.LANDMARKS_68)


def _disfa_marks(coding: Path, action: str) -> list[FrameSpan]:
    """A mark for each run of frames whose intensity is above 0. DISFA counts frames from 1."""
    frame, intensity = np.loadtxt(coding, delimiter=",", dtype=int, ndmin=2).T
    active = frame[intensity > 0] - 1
    run_starts = np.flatnonzero(np.diff(active) > 1) + 1
    return [(action, "", run[0], run[-1]) for run in np.split(active, run_starts) if len(run)]


def _mmi_marks(coding: Path) -> list[FrameSpan]:
    """A marker opens a phase, which lasts until the next. The last, if it is not neutral, lasts to the clip's end."""
    marks = []
    for unit in read_xml(coding).iter("ActionUnit"):
        action = "AU" + re.sub(r"\D", "", unit.get("Number", ""))  # a number may carry a side, as in 2L
        if action == "AU":
            continue
        markers = sorted(
            (int(marker.attrib["Frame"]) - 1, int(marker.attrib["Type"])) for marker in unit.iter("Marker")
        )
        stops = [frame for frame, _ in markers[1:]] + [_PAST_THE_END]
        for (first, kind), stop in zip(markers, stops, strict=False):
            if kind != 0 and stop > first:  # 0 is neutral
                marks.append((action, PHASES[kind], first, stop - 1))
    return marks


def _episodes(marks: list[FrameSpan]) -> list[tuple[int, int]]:
    """The first and last frame of each stretch of activity: the marks with their margins, joined where they meet."""
    margin = _DISFA_MARGIN_FRAMES
    return joined_spans((max(0, first - margin), last + margin) for _, _, first, last in marks)


def _videos(folder: Path) -> list[Path]:
    videos = [path for path in folder.rglob("[!.]*") if path.suffix.lower() in VIDEO_SUFFIXES]
    return sorted(videos, key=natural_order)


def _save_marks(marks: list[FrameSpan], path: Path) -> Path:
    table = pd.DataFrame(marks, columns=["action", "phase", "first_frame", "last_frame"])
    write_table(table, path)
    return path
