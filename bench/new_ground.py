"""Scores cubelens and scikit-learn on the same splits of the recipe new-ground.

It runs the recipe, trains scikit-learn's classifiers on each split, and runs it again with their maps.
"""

import argparse
import json
import subprocess
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

TOOL = Path(__file__).resolve().parent.parent / "build/cubelens"
PEERS = {
    "sklearn-svc": make_pipeline(StandardScaler(), SVC(C=100)),
    "sklearn-lda": make_pipeline(StandardScaler(), LinearDiscriminantAnalysis("lsqr", "auto")),
    "sklearn-forest": RandomForestClassifier(n_jobs=-1, random_state=0),
}


def run_quietly(*words: str | Path) -> None:
    subprocess.run([TOOL, *words, "--quiet"], check=True, stdout=subprocess.DEVNULL)


def read_scene(path: str, folder: Path) -> NDArray[np.float32]:
    """Leaves out the bands that have no data."""
    copy = folder / "scene.npy"
    run_quietly("convert", path, copy, "--overwrite")
    cube: NDArray[np.float32] = np.load(copy).astype(np.float32)
    copy.unlink()
    return cube[..., ~np.isnan(cube).all(axis=(0, 1))]


def write_maps(cube: NDArray[np.float32], split: Path, folder: Path) -> None:
    """`split` is the file of training labels. Only the test pixels are mapped."""
    name = split.name.removesuffix("-train.npy")
    has_data = np.isfinite(cube).all(axis=-1)
    labels = np.load(split)
    trains, tests = has_data & (labels > 0), has_data & (np.load(split.with_name(f"{name}-test.npy")) > 0)
    for peer, classifier in PEERS.items():
        ids = np.zeros_like(labels)
        ids[tests] = clone(classifier).fit(cube[trains], labels[trains]).predict(cube[tests])
        path = folder / peer / split.parent.name / f"{name}.npy"
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, ids)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to cubelens benchmark.")
    parser.add_argument("folder", type=Path, help="for the results")
    arguments, flags = parser.parse_known_args()
    folder = arguments.folder
    recipe = ["benchmark", "new-ground", folder, *flags]
    run_quietly(*recipe)
    for scene, path in json.loads((folder / "split.json").read_text())["test"].items():
        cube = read_scene(path, folder)
        for split in sorted(folder.glob(f"splits/*/{scene}-run*-train.npy")):
            write_maps(cube, split, folder)
    subprocess.run([TOOL, *recipe, *(f"--external={peer}={folder / peer}" for peer in PEERS)], check=True)


if __name__ == "__main__":
    main()
