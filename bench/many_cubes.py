#!/usr/bin/env python3
"""Checks that two ranks of one thread classify 20 cubes at least 1.7 times as fast as one, to the same maps.

Needs only scripts/build, two idle cores, and 1.4 GB of disk."""

import argparse
import filecmp
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from streaming import PINES, SIDE, TOOL, run, write_tiled_pines

CUBES, LEAST_RATIO = 20, 1.7


def classify(ranks: int, cubes: list[Path], maps: Path, model: Path) -> float:
    """The seconds of the whole command, mpirun included."""
    shutil.rmtree(maps, ignore_errors=True)
    launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
    flags: list[str | Path] = ["--model", model, "--threads", "1", "--format", "tif", "--quiet"]
    start = time.perf_counter()
    subprocess.run([*launcher, TOOL, "classify", *cubes, maps, *flags], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def write_cubes(folder: Path, copies: int) -> list[Path]:
    """They differ in height, so that each has a map of its own."""
    cubes = [folder / f"cube{i:02}.hdr" for i in range(CUBES)]
    for i, cube in enumerate(cubes):
        write_tiled_pines(cube, SIDE - CUBES // 2 + i, copies)
    return cubes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=4, help="of Indian Pines in each cube")
    parser.add_argument("--repeats", type=int, default=3, help="the best of these counts")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=TOOL.parent) as name:
        work = Path(name)
        model, labels = work / "model.safetensors", work / "train.npy"
        run("split", PINES / "labels.npy", labels, work / "test.npy", "--fraction", "0.1")
        run("train", "classifier", PINES / "cube.npy", "--labels", labels, "-o", model, "--validate", "none")
        cubes = write_cubes(work, options.copies)
        one, two = (
            min(classify(ranks, cubes, work / str(ranks), model) for _ in range(options.repeats))
            for ranks in (1, 2)
        )
        names = [cube.with_suffix(".tif").name for cube in cubes]
        same = len(filecmp.cmpfiles(work / "1", work / "2", names, shallow=False)[0])
    print(f"one rank {one:.2f} s, two ranks {two:.2f} s: {one / two:.2f} times as fast; {same} equal maps")
    sys.exit(same < CUBES or one / two < LEAST_RATIO)


if __name__ == "__main__":
    main()
