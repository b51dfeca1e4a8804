"""Runs that are shared out, killed or starved must end with the tables of an undisturbed one."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import psutil
import pytest
from conftest import ROOT
from distributed import LocalCluster
from media import write_video

from brow_lib.io.downloads import FACE_MODELS, download_folder, face_model
from brow_lib.io.video import Video
from brow_lib.tool.cli import main

pytestmark = pytest.mark.slow

BROW = Path(sys.executable).with_name("brow")


@pytest.fixture(scope="module")
def videos(tmp_path_factory, smile_clip):
    folder, pictures = tmp_path_factory.mktemp("videos"), [frame.rgb()[::2, ::2] for frame in Video(smile_clip)]
    for number in range(6):
        write_video(folder / f"{number}.mp4", pictures[number:] + pictures[::-1], options={"preset": "ultrafast"})
    return folder


@pytest.fixture(scope="module")
def undisturbed(videos, tmp_path_factory):
    output = tmp_path_factory.mktemp("out")
    assert main(arguments(videos, output, "--jobs", 1)) == 0
    assert tables(output)["events"].count(b",AU12,both") == 6
    return tables(output)


def arguments(videos, output, *options):
    return list(map(str, ["analyze", videos, "-o", output, *options]))


def tables(folder):
    return {path.stem: path.read_bytes() for path in folder.glob("*.csv")}


def start(videos, output, *options, **how):
    return subprocess.Popen([BROW, *arguments(videos, output, *options)], stderr=subprocess.PIPE, text=True, **how)


def wait_for_first_track(run, output):
    while not (kept := list(output.glob("brow-records/*/[!.]*.track.npz"))):
        assert run.poll() is None
        time.sleep(0.005)
    return kept[0]


def test_two_cores_agree_with_one(videos, undisturbed, tmp_path):
    assert main(arguments(videos, tmp_path, "--jobs", 2)) == 0
    assert tables(tmp_path) == undisturbed


def test_a_killed_run_goes_on_where_it_stopped(videos, undisturbed, tmp_path):
    with start(videos, tmp_path, "--jobs", 1) as run:
        kept = wait_for_first_track(run, tmp_path)
        run.kill()
    made = kept.stat().st_mtime_ns
    assert not tables(tmp_path)
    assert main(arguments(videos, tmp_path, "--jobs", 1)) == 0
    assert tables(tmp_path) == undisturbed
    assert kept.stat().st_mtime_ns == made
    assert not list(tmp_path.glob("brow-records/.run/*"))


def test_a_lost_worker(videos, undisturbed, tmp_path):
    with start(videos, tmp_path, "--jobs", 2) as run:
        wait_for_first_track(run, tmp_path)
        next(child for child in psutil.Process(run.pid).children() if "LokyProcess" in str(child.cmdline())).kill()
        message = run.stderr.read()
    assert run.returncode == 1
    assert "Run again" in message
    assert "Traceback" not in message
    assert main(arguments(videos, tmp_path, "--jobs", 1)) == 0
    assert tables(tmp_path) == undisturbed


@pytest.mark.parametrize("room", [3000, 25_000], ids=["while tracking", "at the report"])
def test_a_disk_that_fills(videos, undisturbed, tmp_path, room):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    with start(videos, tmp_path, "--jobs", 1, preexec_fn=limit_files) as run:
        message = run.stderr.read()
    assert run.returncode == 1
    assert "cannot write there" in message
    assert "Traceback" not in message
    assert not tables(tmp_path)
    assert not list(tmp_path.rglob(".draft*"))
    assert main(arguments(videos, tmp_path, "--jobs", 1)) == 0
    assert tables(tmp_path) == undisturbed


def test_a_dask_cluster_agrees_even_if_it_loses_a_worker(videos, undisturbed, tmp_path):
    options = {"n_workers": 2, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as cluster, start(videos, tmp_path, "--scheduler", cluster.scheduler_address) as run:
        wait_for_first_track(run, tmp_path)
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        message = run.stderr.read()
    assert run.returncode == 0, message
    assert tables(tmp_path) == undisturbed


def test_without_a_network_it_says_how_to_supply_the_face_models(videos, tmp_path):
    offline = os.environ | {
        "BROW_DOWNLOADS": str(tmp_path / "models"),
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(tmp_path),
    }
    with start(videos, tmp_path / "out", env=offline) as run:
        message = run.stderr.read()
    assert run.returncode == 1
    assert "pip download" in message
    assert "BROW_DOWNLOADS" in message
    assert "Traceback" not in message
    assert not tables(tmp_path / "out")

    (tmp_path / "models").mkdir(exist_ok=True)
    with zipfile.ZipFile(tmp_path / "models/mediapipe-0.10.21-cp311-cp311-any.whl", "w") as wheel:
        for member in FACE_MODELS.members:
            wheel.write(face_model(Path(member).stem), member)
    with start(videos / "0.mp4", tmp_path / "out", env=offline) as run:
        assert run.wait() == 0


def test_the_wheel_works_outside_the_checkout(videos, undisturbed, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "brow_lib", source / "brow_lib", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", site, source], check=True
    )
    shutil.rmtree(source)
    script = "import sys, brow_lib.tool.cli as cli; assert 'site' in cli.__file__.split('/'); sys.exit(cli.main())"
    environment = os.environ | {"PYTHONPATH": str(site), "BROW_DOWNLOADS": str(download_folder())}
    for output, options in ((tmp_path / "gabor", ["--detector", "gabor", "--end", 0.2]), (tmp_path / "out", [])):
        command = [sys.executable, "-c", script, *arguments(videos, output, "--jobs", 1, *options)]
        subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert tables(tmp_path / "out") == undisturbed
