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
_CODES_HELP = "your own codes, such as 'gaze away'"
_JOBS_HELP = "cores to use (default: all)"
_FPS_HELP = "the frame rate of inputs that hold no times"
_STUDY_HELP = "the folder that analyze wrote"
_MOST_REPEATS = 3  # of a note on recordings; one that comes more often is printed once


Command = Callable[[argparse.Namespace], bool]  # it returns whether some input failed

# Each command imports what it needs itself, so that --help and mistakes are answered at once.


def main(argv: Sequence[str] | None = None) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the cores are shared out by recording
    parser = _parser(shows_all=_HELP_ALL in (sys.argv if argv is None else argv))
    arguments = parser.parse_args(argv)
    logging.basicConfig(format="brow: %(message)s", force=True)
    try:
        if "inputs" in arguments:
            arguments.settings = _track_settings(arguments)
        _check_usage(arguments)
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


def _track_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Each setting of tracking as it was given, or None."""
    return {field.name: getattr(arguments, field.name) for field in fields(TrackSettings)}


def _track_settings(arguments: argparse.Namespace) -> TrackSettings:
    given = {name: value for name, value in _track_options(arguments).items() if value is not None}
    if arguments.face == EVERYONE:
        del given["face"]
    return TrackSettings(**given)


def _check_usage(arguments: argparse.Namespace) -> None:
    """Refuse the mistakes that argparse cannot see."""
    if arguments.command is _analyze and arguments.inputs and arguments.manifest:
        raise BrowError("give either recordings or --manifest, not both")
    if arguments.command is _evaluate and arguments.within_person and arguments.recipe != RECIPES[0]:
        raise BrowError(f"--within-person is for the {RECIPES[0]} recipe only")
    if arguments.command is _emg and len(arguments.pairs) % 2 != 0:
        raise BrowError("give each recording and then its EMG file")


def _parser(shows_all: bool) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="brow", description="The timing of facial movement.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, command: Command, summary: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(command=command)
        return subparser

    analyze = add("analyze", _analyze, "find events, phases and verdicts, and write tables, ELAN files and a report")
    review = add("review", _review, "see each event on the face, and correct it, in the browser")
    compare = add("compare", _compare, "test whether two conditions or groups differ in timing, with figures")
    agree = add("agree", _agree, "compare two coders, or a coder and the program")
    remove = add("remove", _remove, "take recordings out of the folder that analyze wrote")
    track = add("track", _track, "write each recording's points to <recording>.points.csv")
    manifest = add("manifest", _manifest, "list a known corpus in a manifest")
    evaluate = add(
        "evaluate", _evaluate, "measure how well verdicts or calibrations can be learned, leaving people out"
    )
    train = add("train", _train, "learn verdicts from a corpus, or calibrations from checked time")
    emg = add("emg", _emg, "compare smiles' visible onsets with their EMG onsets")

    _add_analyze_arguments(analyze, shows_all)
    _add_review_arguments(review)
    _add_compare_arguments(compare)
    _add_agree_arguments(agree)
    _add_remove_arguments(remove)
    _add_track_arguments(track, shows_all)
    _add_manifest_arguments(manifest)
    _add_evaluate_arguments(evaluate)
    _add_train_arguments(train)
    _add_emg_arguments(emg)
    return parser


class _UnusualOptions:
    """The options that few need, which are listed only by --help-all."""

    def __init__(self, parser: argparse.ArgumentParser, shows_all: bool) -> None:
        self._group = parser.add_argument_group("less usual options")
        self._shows_all = shows_all

    def add_argument(self, name: str, *, help: str, **how: Any) -> None:
        self._group.add_argument(name, help=help if self._shows_all else argparse.SUPPRESS, **how)


def _add_analyze_arguments(parser: argparse.ArgumentParser, shows_all: bool) -> None:
    parser.epilog = (
        "Without inputs, the tables are brought up to date with the corrections. A recording keeps its settings, but "
        "for --start and --end, until others are given."
    )
    _add_output(parser, "DIR")
    _add_inputs(parser, nargs="*")
    parser.add_argument("--manifest", type=Path, metavar="FILE", help="a study sheet, in place of the inputs")
    parser.add_argument(
        "--trials", type=Path, metavar="FILE", help="trials' times: a table, TextGrid, ELAN, SRT or WebVTT"
    )
    parser.add_argument("--neutral", type=neutral, metavar="SECONDS|auto", help="a time at which the face is neutral")
    unusual = _UnusualOptions(parser, shows_all)
    unusual.add_argument("--tier", metavar="NAME", help="the tier that holds the trials")
    unusual.add_argument("--window", type=float, metavar="SECONDS", help="the duration of every trial")
    unusual.add_argument("--codes", nargs="+", action="extend", metavar="NAME", help=_CODES_HELP)
    unusual.add_argument("--overlay", action="store_true", help="also write each video with points and phases drawn on")
    unusual.add_argument("--actions", metavar="FILE|shipped", help="calibrations from `brow train --recipe actions`")
    unusual.add_argument("--model", metavar="FILE|shipped", help="a model of verdicts from `brow train`, or ours")
    _add_tracking_options(parser, unusual)


def _add_review_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("output", type=Path, metavar="DIR", help=_STUDY_HELP)
    parser.add_argument("--coder", metavar="NAME", help="code apart, without seeing scores or anyone else's marks")
    parser.add_argument("--no-browser", action="store_true", help="only print the page's address")


def _add_compare_arguments(parser: argparse.ArgumentParser) -> None:
    _add_output(parser, "DIR")
    parser.add_argument("study", type=Path, metavar="DIR", help=_STUDY_HELP)
    parser.add_argument("--by", required=True, metavar="COLUMN", help="of the study sheet, or of the trials")
    parser.add_argument("--only", nargs="+", default=(), metavar="ACTION", help="such as AU12 (default: all)")


def _add_agree_arguments(parser: argparse.ArgumentParser) -> None:
    _add_output(parser, "DIR")
    parser.add_argument("a", type=Path, metavar="A", help="the reference: an output folder, an ELAN file or a table")
    parser.add_argument("b", type=Path, metavar="B", help="what is compared with it")
    parser.add_argument(
        "--fps", type=float, help="the rate at which kappa is counted (default: the recording's, or 30)"
    )
    parser.add_argument("--duration", type=float, metavar="SECONDS", help="of recordings whose length neither tells")
    parser.add_argument("--codes", nargs="+", action="extend", metavar="NAME", help=_CODES_HELP)


def _add_remove_arguments(parser: argparse.ArgumentParser) -> None:
    _add_output(parser, "DIR")
    parser.add_argument("recordings", nargs="+", metavar="NAME", help="as in recordings.csv")
    parser.add_argument("--face", type=int, metavar="N", help="only this face")


def _add_track_arguments(parser: argparse.ArgumentParser, shows_all: bool) -> None:
    _add_output(parser, "DIR")
    _add_inputs(parser, nargs="+")
    _add_tracking_options(parser, _UnusualOptions(parser, shows_all))


def _add_manifest_arguments(parser: argparse.ArgumentParser) -> None:
    _add_output(parser, "FILE")
    parser.add_argument("corpus", choices=CORPORA)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--append", action="store_true", help="add to the manifest, to join corpora")


def _add_evaluate_arguments(parser: argparse.ArgumentParser) -> None:
    _add_output(parser, "DIR")
    _add_learning_arguments(parser)
    parser.add_argument("--within-person", action="store_true", help="also report with each person standardised")


def _add_train_arguments(parser: argparse.ArgumentParser) -> None:
    _add_output(parser, "FILE")
    _add_learning_arguments(parser)


def _add_emg_arguments(parser: argparse.ArgumentParser) -> None:
    _add_output(parser, "DIR")
    parser.add_argument("pairs", nargs="+", type=Path, metavar="RECORDING EMG_CSV")
    parser.add_argument("--fps", type=float, help=_FPS_HELP)


def _add_output(parser: argparse.ArgumentParser, metavar: str) -> None:
    parser.add_argument(
        "-o", "--output", required=True, type=Path, metavar=metavar, help="where the results are written"
    )


def _add_inputs(parser: argparse.ArgumentParser, nargs: str) -> None:
    parser.add_argument("inputs", nargs=nargs, type=Path, metavar="INPUT", help="a video, picture, CSV or folder")


def _add_tracking_options(parser: argparse.ArgumentParser, unusual: _UnusualOptions) -> None:
    """What `analyze` and `track` share."""
    parser.add_argument(
        "--face", type=face, metavar="N|all", help="from the file's own left, or everyone (default: the main face)"
    )
    parser.add_argument("--start", type=float, metavar="SECONDS", help="begin here")
    parser.add_argument("--end", type=float, metavar="SECONDS", help="stop here")
    parser.add_argument(
        "--mirrored", action=argparse.BooleanOptionalAction, help="the picture is a mirror image, as in a selfie"
    )
    parser.add_argument("--fps", type=float, help=_FPS_HELP)
    parser.add_argument(_HELP_ALL, action="help", help="also list the less usual options")
    unusual.add_argument("--slow-motion", type=float, metavar="FACTOR", help="8 if filmed at 240 fps and played at 30")
    unusual.add_argument("--tracker", choices=TRACKERS, help=f"what follows the points (default: {TRACKERS[0]})")
    unusual.add_argument(
        "--detector", choices=DETECTORS, help=f"what places the first points (default: {DETECTORS[0]})"
    )
    unusual.add_argument(
        "--init", type=Path, metavar="POINTS_CSV", help="first-frame points, in place of the detector's"
    )
    unusual.add_argument("--jobs", type=_at_least(1, -1), default=-1, metavar="N", help=_JOBS_HELP)
    unusual.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def _add_learning_arguments(parser: argparse.ArgumentParser) -> None:
    """What `evaluate` and `train` share."""
    parser.add_argument("manifest", type=Path, metavar="MANIFEST", help="for --recipe actions, also a study's folder")
    parser.add_argument(
        "--recipe",
        choices=(*RECIPES, ACTIONS_RECIPE),
        default=RECIPES[0],
        help="what is learned (default: %(default)s)",
    )
    parser.add_argument("--folds", type=_at_least(2), metavar="N", help="groups of people, each left out in turn")
    parser.add_argument("--jobs", type=_at_least(1, -1), default=-1, metavar="N", help=_JOBS_HELP)


# argparse shows the names of `face`, `neutral` and `count` to the user, as in "invalid face value".
def face(text: str) -> int | str:
    return EVERYONE if text.lower() == EVERYONE else int(text)


def neutral(text: str) -> float | str:
    return AUTOMATIC_NEUTRAL if text.lower() == AUTOMATIC_NEUTRAL else float(text)


def _at_least(least: int, *also: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        number = int(text)
        if number < least and number not in also:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return number

    return count


def _warn(line: str) -> None:
    print(line, file=sys.stderr)


def _analyze(arguments: argparse.Namespace) -> bool:
    from brow_lib.tool.actions.quality import POOR
    from brow_lib.tool.study.commands import analyze
    from brow_lib.tool.study.usability import count_usability

    result = analyze(
        arguments.inputs,
        arguments.output,
        manifest=arguments.manifest,
        trials=arguments.trials,
        tier=arguments.tier,
        window=arguments.window,
        codes=arguments.codes,
        actions=arguments.actions,
        model=arguments.model,
        neutral=arguments.neutral,
        overlay=arguments.overlay,
        jobs=arguments.jobs,
        scheduler=arguments.scheduler,
        progress=True,
        **_track_options(arguments),
    )
    has_inputs = bool(arguments.inputs or arguments.manifest)
    faces = Counter(row["recording"] for row in result.rows)
    if has_inputs:
        _print_messages(result.rows, faces)
    for name, cause in result.behind.items():
        if not has_inputs or name not in faces:
            _warn(f"{name}: {cause}")
    failed = {row["recording"] for row in result.rows if row["status"] == "failed"}
    excluded = set(faces) - {row["recording"] for row in result.rows if row["status"] != "excluded"}
    events = sum(row["events"] or 0 for row in result.rows)
    done = len(faces) - len(failed) - len(excluded)
    set_aside = f" ({len(excluded)} excluded)" if excluded else ""
    poor = count_usability(result.rows)[POOR]
    of_quality = f", {poor} of poor quality" if poor else ""
    report = arguments.output / "report.html"
    print(f"{done} of {len(faces)} recordings{set_aside}{of_quality}, {events} events: see {report}")
    return bool((has_inputs and failed) or result.left or result.behind)


def _print_messages(rows: Sequence[Mapping[str, Any]], faces: Mapping[str, int]) -> None:
    noted = Counter(row["message"] for row in rows if row["message"] and row["status"] == "ok")
    common = {message: count for message, count in noted.items() if count > _MOST_REPEATS}
    for row in rows:
        if row["message"] and row["message"] not in common and row["status"] != "excluded":
            which_face = f", face {row['face']}" if faces[row["recording"]] > 1 else ""
            _warn(f"{row['path'] or row['recording']}{which_face}: {row['message']}")
    for message, count in common.items():
        _warn(f"{count} rows of recordings.csv: {message}")


def _track(arguments: argparse.Namespace) -> bool:
    from brow_lib.tool.points_writing import write_tracks

    everyone = arguments.face == EVERYONE
    results, left = write_tracks(
        arguments.inputs, arguments.output, arguments.settings, everyone, arguments.jobs, arguments.scheduler
    )
    for path, result in results.items():
        if isinstance(result, InputError):
            _warn(f"{path}: {result.about(path)}")
        elif result:
            _warn(f"{path}: {'; '.join(result)}")
    return bool(left) or any(isinstance(result, InputError) for result in results.values())


def _remove(arguments: argparse.Namespace) -> bool:
    from brow_lib.tool.study.removing import remove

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

    evaluation = evaluate(
        arguments.manifest,
        arguments.output,
        recipe=arguments.recipe,
        folds=arguments.folds,
        within_person=arguments.within_person,
        jobs=arguments.jobs,
        progress=True,
    )
    summary = evaluation.summary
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

    model = train(
        arguments.manifest,
        arguments.output,
        recipe=arguments.recipe,
        folds=arguments.folds,
        jobs=arguments.jobs,
        progress=True,
    )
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
        before = _f1_text(row.get("f1_before"))
        after = _f1_text(row.get("f1_after"))
        outcome = f"the shipped calibration stays, since {row['reason']}" if row["reason"] else "learned"
        print(f"{row['action']} from {row['input']}, {row['marks']} marks: {before} before, {after} after; {outcome}")
    return bool(failed)


def _f1_text(f1: float | None) -> str:
    return "none" if f1 is None else f"{f1:.2f}"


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
