"""Runs cubelens as a user does, on cubes cut from the Indian Pines scene."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from task import Task, best_of

ROOT = Path(__file__).resolve().parent.parent
SCENE = ROOT / "data/indian_pines"
BANDS, SCALE = 31, 2
BATCHES = {"rdcnn": 8, "dffn": 100}
SIZES = {"rdcnn": ["m=9", "u=24", "c=24", "t=3", "patch=32"], "dffn": ["pcs=3", "patch=25", "blocks=4"]}

_folder = tempfile.TemporaryDirectory(prefix="cubelens-bench-")
WORK = Path(_folder.name)


@dataclass
class Run:
    result: dict[str, Any]
    seconds: float
    megabytes: float  # the peak of resident memory


def run(*command: object, env: dict[str, str] | None = None) -> Run:
    """Runs a program that prints one JSON object, or nothing."""
    words = [str(word) for word in command]
    start = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.PIPE, env=os.environ | (env or {})) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    elapsed = time.perf_counter() - start
    if status:
        sys.exit(f"bench: this failed: {' '.join(words)}")
    return Run(json.loads(output or "{}"), elapsed, usage.ru_maxrss * 1024 / 1e6)


def cubelens(*words: object, isa: str = "") -> Run:
    return run(ROOT / "build/cubelens", *words, "--json", "--quiet", "--overwrite", env={"CUBELENS_ISA": isa})


@cache
def peak(isa: str, threads: int) -> dict[str, Any]:
    flags = ["--peak-only", "--json", "--threads", threads]
    return run(ROOT / "build/bench/peak", *flags, env={"CUBELENS_ISA": isa}).result


@cache
def cube(side: int, first_row: int = 0) -> Path:
    """A square of 31 bands of the scene, mirrored beyond its edges."""
    values = np.load(SCENE / "cube.npy")[first_row:, :, 5::6][..., :BANDS]
    values = np.pad(values, [(0, side), (0, side), (0, 0)], "symmetric")[:side, :side]
    path = WORK / f"cube-{side}-{first_row}.npy"
    np.save(path, np.ascontiguousarray(values, np.float32))
    return path


def train(method: str, steps: int, *flags: object, isa: str = "") -> tuple[Run, Path]:
    """RDCNN learns from the scene's first 80 rows, and DFFN from the first of `split_labels`."""
    path = WORK / f"{method}.safetensors"
    data: list[object] = ["upscaler", cube(80), "--scale", SCALE, "--validate", "none"]
    if method == "dffn":
        data = ["classifier", SCENE / "cube.npy", "--labels", split_labels()[0]]
        data += ["--validate", "none"]
    sizes = [f"--set={size}" for size in [*SIZES[method], f"batch={BATCHES[method]}"]]
    flags = ("--method", method, "--steps", steps, *sizes, *flags)
    return cubelens("train", *data, "-o", path, *flags, isa=isa), path


@cache
def split_labels() -> tuple[Path, Path]:
    """A tenth of each class to train on, and the rest."""
    parts = WORK / "train.png", WORK / "test.png"
    cubelens("split", SCENE / "labels.npy", *parts, "--fraction", 0.1)
    return parts


@cache
def perturbed(method: str) -> tuple[Path, Path]:
    """A model in which no layer is zero, and what bench/record.c recorded of it."""
    paths = WORK / f"{method}-perturbed.safetensors", WORK / f"{method}-record.safetensors"
    run(ROOT / "build/bench/record", train(method, 1)[1], *paths)
    return paths


def operations(method: str, task: Task) -> float:
    """Of direct convolutions. A training step counts as three forward passes."""
    record = load_file(perturbed(method)[1])
    sample = 2 * float(record["multiply_adds"][0])
    if task.training:
        return 3 * task.batch * sample
    return sample * task.side**2 / int(np.prod(record["input"].shape[1:-1]))


def upscale(model: Path, small: Path, *flags: object, isa: str = "") -> tuple[Run, Path]:
    path = WORK / "upscaled.npy"
    path.unlink(missing_ok=True)
    return cubelens("upscale", small, path, "--model", model, "--no-sct", *flags, isa=isa), path


def task_flags(task: Task) -> list[object]:
    return ["--threads", task.threads, "--precision", task.precision]


@cache
def inference(task: Task) -> Run:
    """The whole command, from start to exit: the shortest time, and the most memory."""
    small = cube(task.side // SCALE)
    runs = [upscale(Path(task.model), small, *task_flags(task), isa=task.isa)[0] for _ in range(task.repeats)]
    return Run({}, min(r.seconds for r in runs), max(r.megabytes for r in runs))


def training_step(method: str, task: Task) -> float:
    """The difference between two whole commands, so with sampling, loss and update."""

    def seconds(steps: int) -> float:
        return best_of(task.repeats, lambda: train(method, steps, *task_flags(task), isa=task.isa)[0].seconds)

    # An upscaler ends by scoring one batch for each ten steps, up to four, so these pairs score as many.
    few, many = (1, 10) if task.quick else (31, 61)
    return (seconds(many) - seconds(few)) / (many - few)
