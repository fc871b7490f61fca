"""The tests run on an installed package, and compare it with the `cubelens` command on the PATH."""

from pathlib import Path

import numpy as np
import pytest

PINES = Path(__file__).parents[2] / "data" / "indian_pines"


@pytest.fixture(autouse=True)
def scene(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Each test works in a folder of its own, with a corner of Indian Pines."""
    monkeypatch.chdir(tmp_path)
    np.save("cube.npy", np.load(PINES / "cube.npy")[:30, :36, ::10])
    labels = np.load(PINES / "labels.npy")[:30, :36]
    np.save("labels.npy", labels)
    np.save("train.npy", labels * (np.arange(labels.size).reshape(labels.shape) % 7 == 0))
    np.savetxt("wavelengths.txt", np.loadtxt(PINES / "wavelengths.txt")[::10])
