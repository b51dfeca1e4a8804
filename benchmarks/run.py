"""Speed and memory, each as a ratio within one run. Close other programs first."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile, mkdtemp

import numpy as np
import pandas as pd
from corrections import simulated_track
from videos import PHONE, encode_cycle, repeat

from brow_lib.io.downloads import face_model, sample_clip
from brow_lib.io.packed_tracks import write_packed
from brow_lib.io.tables import write_table

LIVELY, CALM = "c33.mp4", "c51.mp4"  # of the natural clips
HERE = Path(__file__).parent
Figure = tuple[str, float, str]  # what is compared, the ratio, and the two sides of it


@dataclass(frozen=True)
class Cost:
    cpu: float
    clock: float
    megabytes: float
    output: str


def cost_of(*command: object) -> Cost:
    """Of a whole process, with its start-up, and with one thread for the numeric libraries on both sides."""
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        environment, began = os.environ | {"OMP_NUM_THREADS": "1"}, time.monotonic()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors, env=environment)
        _, status, used = os.wait4(process.pid, 0)
        clock = time.monotonic() - began
        output.seek(0)
        errors.seek(0)
        if status:
            sys.exit(errors.read())
        megabytes = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        return Cost(used.ru_utime + used.ru_stime, clock, megabytes, output.read())


class Bench:
    def __init__(self, arguments: argparse.Namespace, scratch: Path) -> None:
        self._peers, self._landmarker, self._seconds = arguments.peers, arguments.landmarker, arguments.seconds
        self._scratch, self._talk = scratch, arguments.talk
        if self._talk:
            self._clip = self._talk / LIVELY
        else:
            self._clip = arguments.clip or sample_clip()
            print("Without people who talk, the figures flatter: a quiet face needs the networks less often.")

    def talk(self) -> Iterator[Figure]:
        if self._talk:
            yield from self._beside_peers("twenty clips of talk", *sorted(self._talk.glob("*.mp4"))[2::3])
            calm = encode_cycle(self._talk / CALM, "480p", self._scratch / "calm.mp4")
            yield from self._beside_peers(
                "a calm speaker", repeat(calm, self._seconds, self._scratch / "long_calm.mp4")
            )

    def video(self) -> Iterator[Figure]:
        for size in ("480p", "1080p"):
            yield from self._beside_peers(f"one long recording, {size}", self._video(size, self._seconds))

    def phone(self) -> Iterator[Figure]:
        for size in ("1080p", "4K"):
            cycle = encode_cycle(self._clip, size, self._scratch / f"phone_{size}.mp4", codec=PHONE)
            yield from self._beside_peers(f"ten-bit HEVC, {size}", cycle)

    def _beside_peers(self, name: str, *videos: Path) -> Iterator[Figure]:
        ours, peers = self._brow("analyze", *videos, "--jobs", 1).cpu, {"FaceMesh's points": self._mediapipe(*videos)}
        if self._landmarker:
            peers["Face Landmarker"] = cost_of(
                self._peers, HERE / "mediapipe_blendshapes.py", self._landmarker, *videos
            )
        for peer, cost in peers.items():
            yield f"{peer} / brow analyze, {name}", cost.cpu / ours, f"{cost.cpu:.1f} / {ours:.1f} s of CPU"

    def trials(self) -> Iterator[Figure]:
        write_packed(simulated_track(600, 0), track := self._scratch / "trials.track.npz")
        write_table(pd.DataFrame({"onset": np.arange(2000) / 4, "duration": 2}), trials := self._scratch / "trials.csv")
        without, with_trials = (self._brow("analyze", track, *more).cpu for more in ((), ("--trials", trials)))
        yield "2,000 trials / none", with_trials / without, f"{with_trials:.1f} / {without:.1f} s of CPU"

    def faces(self) -> Iterator[Figure]:
        cycle = encode_cycle(self._clip, "480p", self._scratch / "pair.mp4", copies=2)
        pair = repeat(cycle, self._seconds, self._scratch / "long_pair.mp4")
        both = self._brow("analyze", pair, "--face", "all").cpu
        for name, video in (("one of them", pair), ("one in half the picture", self._video("480p", self._seconds))):
            one = self._brow("analyze", video, "--face", 1).cpu
            yield f"two faces / {name}", both / one, f"{both:.1f} / {one:.1f} s of CPU"

    def trackers(self) -> Iterator[Figure]:
        video = self._video("480p", 60)
        peer = self._mediapipe(video).cpu
        for tracker in ("flow", "particles", "cylinder"):
            cost = self._brow("track", video, "--tracker", tracker)
            frames = len(pd.read_csv(next(self._output.glob("*.csv"))))
            yield f"MediaPipe's points / {tracker}", peer / cost.cpu, f"{frames / cost.cpu:.0f} frames a CPU second"

    def cores(self) -> Iterator[Figure]:
        videos = [self._video("480p", 100 + extra) for extra in range(8)]  # equal files would be tracked only once
        one, two = (self._brow("analyze", *videos, "--jobs", jobs).clock for jobs in (1, 2))
        yield "one core / two cores, 8 videos", one / two, f"{one:.1f} / {two:.1f} s on the clock"

    def alone(self) -> Iterator[Figure]:
        cost = self._brow("analyze", self._video("480p", 3 * self._seconds))
        yield "clock / CPU time, one video", cost.clock / cost.cpu, f"{cost.clock:.1f} / {cost.cpu:.1f} s"

    def learners(self) -> Iterator[Figure]:
        for peer, learner in (("fastrvm", "RVM"), ("AdaBoost", "Gentle Boost")):
            (theirs, their_loss), (ours, our_loss) = (
                map(float, cost_of(python, HERE / "fit_learner.py", name).output.split())
                for python, name in ((self._peers, peer), (sys.executable, learner))
            )
            sides = f"{theirs:.2f} / {ours:.3f} s of CPU; log-loss {their_loss:.3f} / {our_loss:.3f}"
            yield f"{peer} / {learner}", theirs / ours, sides

    def length(self) -> Iterator[Figure]:
        return self._ten_times(self._seconds)

    def hour(self) -> Iterator[Figure]:
        return self._ten_times(360)

    def _ten_times(self, seconds: int) -> Iterator[Figure]:
        short, long = (self._brow("analyze", self._video("480p", length)) for length in (seconds, 10 * seconds))
        name = f"{10 * seconds} s / {seconds} s of video"
        yield f"{name}, time", long.cpu / short.cpu, f"{long.cpu:.0f} / {short.cpu:.0f} s of CPU"
        yield f"{name}, memory", long.megabytes / short.megabytes, f"{long.megabytes:.0f} / {short.megabytes:.0f} MB"

    def _video(self, size: str, seconds: float) -> Path:
        if not (cycle := self._scratch / f"{size}.mp4").exists():
            encode_cycle(self._clip, size, cycle)
        return repeat(cycle, seconds, self._scratch / f"{size}_{seconds}.mp4")

    def _mediapipe(self, *videos: Path) -> Cost:
        return cost_of(self._peers, HERE / "mediapipe_points.py", *videos)

    def _brow(self, *arguments: object) -> Cost:
        self._output = Path(mkdtemp(dir=self._scratch))  # a new one, so that nothing is taken from an earlier run
        return cost_of(Path(sys.executable).with_name("brow"), *arguments, "-o", self._output)


def main() -> None:
    parts = [name for name in vars(Bench) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path, help="the Python of the peers' environment")
    parser.add_argument("--talk", type=Path, help="the folder of the natural clips")
    parser.add_argument("--clip", type=Path, help="a short video of a face (default: the sample clip)")
    parser.add_argument("--landmarker", type=Path, help="MediaPipe's face_landmarker.task, which no wheel holds")
    parser.add_argument("--seconds", type=int, default=200, help="the length of the videos (default: %(default)s)")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    face_model("face_landmark")
    figures = []
    with TemporaryDirectory() as scratch:
        bench = Bench(arguments, Path(scratch))
        for part in arguments.only:
            for figure in getattr(bench, part)():
                print("{:60} {:6.2f}   {}".format(*figure), flush=True)
                figures.append(figure)
    write_table(pd.DataFrame(figures, columns=["compared", "ratio", "sides"]).round(2), Path("results/bench.csv"))


if __name__ == "__main__":
    main()
