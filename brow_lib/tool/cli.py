"""The `brow` command. Exit status: 0 all done, 1 some input failed, 2 wrong usage."""

import argparse
import logging
import os
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from brow_lib import __version__
from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.settings import DETECTORS, TRACKERS, TrackSettings
from brow_lib.tool.choices import ACTIONS_RECIPE, AUTOMATIC_NEUTRAL, CORPORA, EVERYONE, RECIPES

_HELP_ALL = "--help-all"
_CODES, _JOBS = "your own codes, such as 'gaze away'", "cores to use (default: all)"
_FPS = "the frame rate of inputs that hold no times"
_MOST_REPEATS = 3  # of a note on recordings; one that comes more often is printed once

# Each command imports what it needs itself, so that --help and mistakes are answered at once.


def main(argv: Sequence[str] | None = None) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the cores are shared out by recording
    parser = _parser(shows_all=_HELP_ALL in (sys.argv if argv is None else argv))
    arguments = parser.parse_args(argv)
    logging.basicConfig(format="brow: %(message)s", force=True)
    try:
        if "inputs" in arguments:
            given = {field.name: getattr(arguments, field.name) for field in fields(TrackSettings)}
            arguments.options = given
            if arguments.face == EVERYONE:
                given = given | {"face": None}
            arguments.settings = TrackSettings(**{name: value for name, value in given.items() if value is not None})
            if arguments.inputs and getattr(arguments, "manifest", None):
                raise BrowError("give either recordings or --manifest, not both")
        if getattr(arguments, "within_person", False) and arguments.recipe != RECIPES[0]:
            raise BrowError(f"--within-person is for the {RECIPES[0]} recipe only")
        if len(getattr(arguments, "pairs", ())) % 2:
            raise BrowError("give each recording and then its EMG file")
    except BrowError as error:
        parser.error(str(error))
    try:
        return int(arguments.command(arguments))
    except BrowError as error:
        _warn(f"brow: {error}")
    except OSError as error:
        _warn(f"brow: {arguments.output}: cannot write there ({error.strerror}). What was finished is kept")
    except KeyboardInterrupt:
        return 130
    return 1


def _parser(shows_all: bool) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="brow", description="The timing of facial movement.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(command: Callable[[argparse.Namespace], bool], output: str, summary: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(command.__name__.removeprefix("_"), help=summary, description=summary)
        subparser.add_argument(
            "-o", "--output", required=True, type=Path, metavar=output, help="where the results are written"
        )
        subparser.set_defaults(command=command)
        return subparser

    analyze = add(_analyze, "DIR", "find events, phases and verdicts, and write tables, ELAN files and a report")
    analyze.epilog = (
        "Without inputs, the tables are brought up to date with the corrections. A recording keeps its settings, but "
        "for --start and --end, until others are given."
    )
    reviewing = "see each event on the face, and correct it, in the browser"
    review = commands.add_parser("review", help=reviewing, description=reviewing)
    review.set_defaults(command=_review)
    compare = add(_compare, "DIR", "test whether two conditions or groups differ in timing, with figures")
    agree = add(_agree, "DIR", "compare two coders, or a coder and the program")
    remove = add(_remove, "DIR", "take recordings out of the folder that analyze wrote")
    track = add(_track, "DIR", "write each recording's points to <recording>.points.csv")
    manifest = add(_manifest, "FILE", "list a known corpus in a manifest")
    evaluate = add(_evaluate, "DIR", "measure how well verdicts or calibrations can be learned, leaving people out")
    train = add(_train, "FILE", "learn verdicts from a corpus, or calibrations from checked time")
    emg = add(_emg, "DIR", "compare smiles' visible onsets with their EMG onsets")

    for subparser in (analyze, track):
        _add_recording_options(subparser, is_analysis=subparser is analyze, shows_all=shows_all)
    for subparser in (evaluate, train):
        subparser.add_argument(
            "manifest", type=Path, metavar="MANIFEST", help="for --recipe actions, also a study's folder"
        )
        subparser.add_argument(
            "--recipe",
            choices=(*RECIPES, ACTIONS_RECIPE),
            default=RECIPES[0],
            help="what is learned (default: %(default)s)",
        )
        subparser.add_argument(
            "--folds", type=_at_least(2), metavar="N", help="groups of people, each left out in turn"
        )
        subparser.add_argument("--jobs", type=_at_least(1, -1), default=-1, metavar="N", help=_JOBS)
    remove.add_argument("recordings", nargs="+", metavar="NAME", help="as in recordings.csv")
    remove.add_argument("--face", type=int, metavar="N", help="only this face")
    review.add_argument("output", type=Path, metavar="DIR", help="the folder that analyze wrote")
    review.add_argument("--coder", metavar="NAME", help="code apart, without seeing scores or anyone else's marks")
    review.add_argument("--no-browser", action="store_true", help="only print the page's address")
    evaluate.add_argument("--within-person", action="store_true", help="also report with each person standardised")
    manifest.add_argument("corpus", choices=CORPORA)
    manifest.add_argument("folder", type=Path, metavar="FOLDER")
    manifest.add_argument("--append", action="store_true", help="add to the manifest, to join corpora")
    compare.add_argument("study", type=Path, metavar="DIR", help="the folder that analyze wrote")
    compare.add_argument("--by", required=True, metavar="COLUMN", help="of the study sheet, or of the trials")
    compare.add_argument("--only", nargs="+", default=(), metavar="ACTION", help="such as AU12 (default: all)")
    agree.add_argument("a", type=Path, metavar="A", help="the reference: an output folder, an ELAN file or a table")
    agree.add_argument("b", type=Path, metavar="B", help="what is compared with it")
    agree.add_argument("--fps", type=float, help="the rate at which kappa is counted (default: the recording's, or 30)")
    agree.add_argument("--duration", type=float, metavar="SECONDS", help="of recordings whose length neither tells")
    agree.add_argument("--codes", nargs="+", action="extend", metavar="NAME", help=_CODES)
    emg.add_argument("pairs", nargs="+", type=Path, metavar="RECORDING EMG_CSV")
    emg.add_argument("--fps", type=float, help=_FPS)
    return parser


def _add_recording_options(parser: argparse.ArgumentParser, is_analysis: bool, shows_all: bool) -> None:
    """The options of `analyze` or `track`. Those that few need are listed only by --help-all."""

    def face(text: str) -> int | str:
        return EVERYONE if text.lower() == EVERYONE else int(text)

    def neutral(text: str) -> float | str:
        return AUTOMATIC_NEUTRAL if text.lower() == AUTOMATIC_NEUTRAL else float(text)

    everyday, others = parser.add_argument, parser.add_argument_group("less usual options")

    def unusual(name: str, help: str, **how: Any) -> None:
        others.add_argument(name, help=help if shows_all else argparse.SUPPRESS, **how)

    everyday(
        "inputs", nargs="*" if is_analysis else "+", type=Path, metavar="INPUT", help="a video, picture, CSV or folder"
    )
    if is_analysis:
        everyday("--manifest", type=Path, metavar="FILE", help="a study sheet, in place of the inputs")
        everyday("--trials", type=Path, metavar="FILE", help="trials' times: a table, TextGrid, ELAN, SRT or WebVTT")
        everyday("--neutral", type=neutral, metavar="SECONDS|auto", help="a time at which the face is neutral")
        unusual("--tier", "the tier that holds the trials", metavar="NAME")
        unusual("--window", "the duration of every trial", type=float, metavar="SECONDS")
        unusual("--codes", _CODES, nargs="+", action="extend", metavar="NAME")
        unusual("--overlay", "also write each video with points and phases drawn on", action="store_true")
        unusual("--actions", "calibrations from `brow train --recipe actions`", metavar="FILE|shipped")
        unusual("--model", "a model of verdicts from `brow train`, or ours", metavar="FILE|shipped")
    everyday("--face", type=face, metavar="N|all", help="from the picture's left, or everyone (default: the largest)")
    everyday("--start", type=float, metavar="SECONDS", help="begin here")
    everyday("--end", type=float, metavar="SECONDS", help="stop here")
    everyday("--mirrored", action=argparse.BooleanOptionalAction, help="the picture is a mirror image, as in a selfie")
    everyday("--fps", type=float, help=_FPS)
    everyday(_HELP_ALL, action="help", help="also list the less usual options")
    unusual("--slow-motion", "8 if filmed at 240 fps and played at 30", type=float, metavar="FACTOR")
    unusual("--tracker", f"what follows the points (default: {TRACKERS[0]})", choices=TRACKERS)
    unusual("--detector", f"what places the first points (default: {DETECTORS[0]})", choices=DETECTORS)
    unusual("--init", "first-frame points, in place of the detector's", type=Path, metavar="POINTS_CSV")
    unusual("--jobs", _JOBS, type=_at_least(1, -1), default=-1, metavar="N")
    unusual("--scheduler", "run on this Dask cluster", metavar="ADDRESS")


def _at_least(least: int, *also: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if int(text) < least and int(text) not in also:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return count


def _warn(line: str) -> None:
    print(line, file=sys.stderr)


def _analyze(arguments: argparse.Namespace) -> bool:
    from brow_lib.tool.study.commands import analyze

    names = (
        "manifest",
        "trials",
        "tier",
        "window",
        "codes",
        "actions",
        "model",
        "neutral",
        "overlay",
        "jobs",
        "scheduler",
    )
    options = arguments.options | {name: getattr(arguments, name) for name in names}
    result = analyze(arguments.inputs, arguments.output, progress=True, **options)
    has_inputs = bool(arguments.inputs or arguments.manifest)
    faces = Counter(row["recording"] for row in result.rows)
    if has_inputs:
        _print_messages(result.rows, faces)
    for name, cause in result.behind.items():
        if not has_inputs or name not in faces:
            _warn(f"{name}: {cause}")
    failed = {row["recording"] for row in result.rows if row["status"] != "ok"}
    events = sum(row["events"] or 0 for row in result.rows)
    done = len(faces) - len(failed)
    print(f"{done} of {len(faces)} recordings, {events} events: see {arguments.output / 'report.html'}")
    return bool((has_inputs and failed) or result.left or result.behind)


def _print_messages(rows: Sequence[Mapping[str, Any]], faces: Mapping[str, int]) -> None:
    noted = Counter(row["message"] for row in rows if row["message"] and row["status"] == "ok")
    common = {message: count for message, count in noted.items() if count > _MOST_REPEATS}
    for row in rows:
        if row["message"] and row["message"] not in common:
            face = f", face {row['face']}" if faces[row["recording"]] > 1 else ""
            _warn(f"{row['path'] or row['recording']}{face}: {row['message']}")
    for message, count in common.items():
        _warn(f"{count} rows of recordings.csv: {message}")


def _track(arguments: argparse.Namespace) -> bool:
    from brow_lib.tool.points_writing import write_tracks

    everyone = arguments.face == EVERYONE
    results, left = write_tracks(
        arguments.inputs, arguments.output, arguments.settings, everyone, arguments.jobs, arguments.scheduler
    )
    for path, result in results.items():
        if result:
            _warn(f"{path}: {result.about(path) if isinstance(result, InputError) else '; '.join(result)}")
    return bool(left) or any(isinstance(result, InputError) for result in results.values())


def _remove(arguments: argparse.Namespace) -> bool:
    from brow_lib.tool.study.commands import remove

    for name in remove(arguments.output, arguments.recordings, face=arguments.face):
        _warn(f"{arguments.output / name} holds someone's work, and stays")
    print(f"Taken out of {arguments.output}: {', '.join(arguments.recordings)}")
    return False


def _review(arguments: argparse.Namespace) -> bool:
    from brow_lib.tool.reviewing.server import review

    page = review(arguments.output, coder=arguments.coder, browser=not arguments.no_browser)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with page:
        print(page.address, flush=True)
        _warn("Open this address on this machine. Each change is saved at once; Ctrl-C stops.")
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(60)
        _warn("Bringing the tables up to date")
    return False


def _manifest(arguments: argparse.Namespace) -> bool:
    from brow_lib.tool.formats.manifest_writing import write_corpus_manifest

    rows = write_corpus_manifest(arguments.corpus, arguments.folder, arguments.output, arguments.append)
    print(f"{len(rows)} recordings of {rows['subject'].nunique()} people were added to {arguments.output}")
    return False


def _evaluate(arguments: argparse.Namespace) -> bool:
    from brow_lib.tool.evaluation.evaluating import evaluate

    options = {name: getattr(arguments, name) for name in ("recipe", "folds", "within_person", "jobs")}
    summary = evaluate(arguments.manifest, arguments.output, progress=True, **options).summary
    if arguments.recipe == ACTIONS_RECIPE:
        return _report_calibrations(summary["actions"], summary["failed"])
    if summary["label_follows_dataset"]:
        _warn("Warning: the label and the dataset coincide, so these figures may only show that the datasets differ")
    for name, cause in summary["failed"].items():
        _warn(f"{name}: {cause}")
    print(f"{summary['conclusion']} See {arguments.output / 'report.html'}")
    return bool(summary["failed"])


def _train(arguments: argparse.Namespace) -> bool:
    from brow_lib.tool.actions.calibrating import LearnedCalibrations
    from brow_lib.tool.evaluation.training import train

    options = {name: getattr(arguments, name) for name in ("recipe", "folds", "jobs")}
    model = train(arguments.manifest, arguments.output, progress=True, **options)
    if isinstance(model, LearnedCalibrations):
        if all(row["reason"] for row in model.report):
            _warn(f"nothing was learned, so {arguments.output} will change no result")
        return _report_calibrations(model.report, model.failed)
    cards = list(model.cards.values())
    for name, cause in cards[0]["failed"].items():
        _warn(f"{name}: {cause}")
    for card in cards:
        figures = f"balanced accuracy {card['balanced_accuracy']:.1%}, AUC {card['auc']:.2f}"
        print(f"{card['name']}: {figures} (held out; {card['worst_cut']})")
    return bool(cards[0]["failed"])


def _report_calibrations(report: Sequence[Mapping[str, Any]], failed: Mapping[str, str]) -> bool:
    for name, cause in failed.items():
        _warn(f"{name}: {cause}")
    print("F1 of events on people left out:")
    for row in report:
        before, after = ("none" if row.get(name) is None else f"{row[name]:.2f}" for name in ("f1_before", "f1_after"))
        outcome = f"the shipped calibration stays, since {row['reason']}" if row["reason"] else "learned"
        print(f"{row['action']} from {row['input']}, {row['marks']} marks: {before} before, {after} after; {outcome}")
    return bool(failed)


def _compare(arguments: argparse.Namespace) -> bool:
    from brow_lib.tool.compare.comparing import compare

    print(compare(arguments.study, arguments.by, arguments.output, only=arguments.only).results)
    print(f"See {arguments.output / 'report.html'}")
    return False


def _agree(arguments: argparse.Namespace) -> bool:
    from brow_lib.tool.compare.agreement import agree

    table = agree(
        arguments.a,
        arguments.b,
        arguments.output,
        fps=arguments.fps,
        duration=arguments.duration,
        codes=arguments.codes or (),
    )
    shown = table[["action", "seconds", "people", "events_a", "events_b", "f1", "kappa", "kappa_low", "kappa_high"]]
    print(shown.to_string(index=False, float_format="%.2f", na_rep=""))
    print(f"The seconds are the checked time that was compared. See {arguments.output / 'agreement.csv'}")
    return False


def _emg(arguments: argparse.Namespace) -> bool:
    from brow_lib.tool.emg import check_against_emg

    pairs = list(zip(arguments.pairs[::2], arguments.pairs[1::2], strict=True))
    for name, value in check_against_emg(pairs, arguments.output, arguments.fps).items():
        print(f"{name}: {value:.3g}")
    return False
