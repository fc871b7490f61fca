"""Open models, open cubes, and predictions into the caller's array."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cubelens
from cubelens import Classifier, Cube, Image, Model, UsageError


def test_an_open_model_gives_what_its_file_gives() -> None:
    cube = np.load("cube.npy")
    cubelens.train_classifier(cube, "m.safetensors", labels="train.npy", method="elm", validate="none")
    model = Model("m.safetensors")
    assert (model.method, model.bands, model.scale, model.margin) == ("elm", 20, None, 0)
    assert set(model.classes or ()) == set(np.unique(np.load("train.npy"))) - {0}
    assert cubelens.info(model)["method"] == "elm"
    assert_array_equal(cubelens.classify(cube, model=model), cubelens.classify(cube, model="m.safetensors"))


def test_a_shipped_upscaler_fills_an_array() -> None:
    cube, out = np.load("cube.npy")[:12, :10], np.empty((24, 20, 20), np.float32)
    large = cubelens.upscale(cube, into=out, model=Model(scale=2))
    assert np.shares_memory(large, out)
    assert_array_equal(out, cubelens.upscale(cube, scale=2))


def test_a_classifier_follows_its_latest_fit_and_can_be_copied() -> None:
    cube, labels, out = np.load("cube.npy"), np.load("train.npy"), np.empty((30, 36), np.uint16)
    classifier = Classifier("elm", validate="none").fit(cube, labels)
    first = classifier.predict(cube)
    classifier.fit(cube, np.where(labels, labels + 100, 0))
    for same in (classifier, copy.deepcopy(classifier), pickle.loads(pickle.dumps(classifier))):
        out[:] = 0
        same.predict(cube, into=out)
        assert_array_equal(out, first + 100)


@pytest.mark.parametrize(
    ("out", "words"),
    [
        (np.empty((7, 10, 3), np.float32), "its buffer has"),
        (np.empty((10, 8, 3), np.float32), "into must be"),
        (np.empty((8, 10, 3), np.int32), "into must be"),
        (np.empty((8, 10, 3), np.float32, order="F"), "C order"),
    ],
)
def test_an_unsuitable_array_is_refused(out: object, words: str) -> None:
    with pytest.raises(UsageError, match=words):
        cubelens.upscale(np.ones((4, 5, 3)), into=out, scale=2, method="bicubic")


def test_a_cube_is_read_by_slices() -> None:
    values, wavelengths = np.load("cube.npy"), np.loadtxt("wavelengths.txt")
    cubelens.write(Image(values, wavelengths=wavelengths, transform=(100, 2, 0, 500, 0, -2)), "cube.hdr")
    with Cube("cube.hdr", bad_bands="3") as cube:
        part = cube[4:9, -6:]
        assert cube.shape == values.shape
        assert_array_equal(cube[28:], values[28:])
        with pytest.raises(UsageError, match="without a step"):
            cube[::2]
    assert_array_equal(part, values[4:9, -6:])
    assert part.transform == (160, 2, 0, 492, 0, -2)
    assert part.bad_bands is not None and list(np.flatnonzero(part.bad_bands)) == [2]
    with pytest.raises(UsageError, match="closed"):
        cube[:2]
