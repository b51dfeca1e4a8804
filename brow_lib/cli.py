"""The `brow` command. Exit status: 0 all done, 1 some input failed, 2 wrong usage."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from brow_lib import __version__
from brow_lib.errors import BrowError, InputError
from brow_lib.settings import TrackSettings

# The commands import what they need themselves, so that --help and mistakes are answered at once.


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    arguments = parser.parse_args(argv)
    try:
        return int(arguments.command(arguments))
    except BrowError as error:
        print(f"brow: {error}", file=sys.stderr)
    except OSError as error:
        print(f"brow: {error.filename or arguments.output}: {error.strerror}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="brow", description="The timing of facial movement.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    track = commands.add_parser("track", help="write each recording's points to <recording>.points.csv")
    track.add_argument("inputs", nargs="+", type=Path, metavar="INPUT")
    track.add_argument("-o", "--output", required=True, type=Path, metavar="DIR")
    track.add_argument("--fps", type=float, help="the frame rate of inputs that hold no times")
    track.set_defaults(command=_track)
    return parser


def _track(arguments: argparse.Namespace) -> int:
    from brow_lib.batch import kept_track, run_each
    from brow_lib.io.inputs import POINTS_SUFFIX, find_recordings
    from brow_lib.io.points_csv import write_points

    settings = TrackSettings(arguments.fps)
    recordings = find_recordings(arguments.inputs, arguments.output)
    tasks = {name: (path, settings, None, len(recordings) == 1) for name, path in recordings.items()}
    results = run_each(kept_track, tasks, progress=True)
    for name, result in results.items():
        if isinstance(result, InputError):
            print(result, file=sys.stderr)
        else:
            write_points(result, arguments.output / f"{name}{POINTS_SUFFIX}")
    return any(isinstance(result, InputError) for result in results.values())
