"""Models and cubes that stay open between calls."""

from __future__ import annotations

import ctypes
import threading
import weakref
from typing import Any, SupportsBytes

import numpy as np

from . import _native
from ._arrays import classes_of, metadata_of
from ._call import Call, Path, Source
from ._errors import UsageError
from ._image import Class, Image
from ._native import library


class Model:
    """A model that is read once, and keeps its packed weights for every call that gets it as `model`.

    Without a source, `scale` and `method` choose among the shipped upscalers. Threads may share it.
    """

    def __init__(self, source: Path | bytes | SupportsBytes | None = None, **options: Any) -> None:
        self._handle = ctypes.c_void_p()
        weakref.finalize(self, library.cbl_model_free, self._handle).atexit = False
        call = Call(options)
        call.open("model", self._handle, None if source is None else call.model("model", source))
        info = library.cbl_model_get_info(self._handle)
        self.method: str = info.method.decode(errors="replace")
        self.bands: int = info.bands
        self.wavelengths = np.array(info.wavelengths[: info.bands]) if info.wavelengths else None
        self.scale: int | None = info.scale or None
        self.classes: dict[int, Class] | None = classes_of(info)
        self.margin: int = info.margin
        """How far a classifier looks around the pixel that it classifies."""

    @property
    def _open_model(self) -> Model:
        return self


class Cube:
    """A file of any size, from which slices are read as they are needed: `cube[100:132, 200:232]`.

    It takes the keywords for reading, such as `bad_bands` and `white`. A slice is an Image of float32, with
    three axes and its own transform. Close the cube, or use it in a `with` statement.
    """

    def __init__(self, source: Source, **options: Any) -> None:
        self._handle = ctypes.c_void_p()
        self._free = weakref.finalize(self, library.cbl_cube_free, self._handle)
        self._free.atexit = False
        self._lock = threading.Lock()  # the library lets one thread use a cube at a time
        self._opening = Call(options)  # keeps alive the arrays that the cube borrows
        self._opening.open("cube", self._handle, self._opening.input("cube", source, "any"))
        info = library.cbl_cube_get_info(self._handle).contents
        self.shape: tuple[int, int, int] = (info.rows, info.cols, info.bands)
        whole = Image((), **metadata_of(info))
        self.wavelengths, self.fwhm, self.bad_bands = whole.wavelengths, whole.fwhm, whole.bad_bands
        self.crs, self.transform, self.classes = whole.crs, whole.transform, whole.classes

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Image:
        keys = (*(key if isinstance(key, tuple) else (key,)), slice(None))
        if not 2 <= len(keys) <= 3 or any(not isinstance(k, slice) or k.step not in (None, 1) for k in keys):
            raise UsageError("a Cube takes slices of rows and columns without a step, as in cube[:32, 32:64]")
        rows, cols = range(self.shape[0])[keys[0]], range(self.shape[1])[keys[1]]
        values, window = np.empty((len(rows), len(cols), self.shape[2]), np.float32), _native.Image()
        place = (rows.start, cols.start, len(rows), len(cols))
        buffer = (ctypes.c_void_p(values.ctypes.data), ctypes.c_size_t(values.size))
        with self._lock:
            if not self._free.alive:
                raise UsageError("the cube is closed")
            Call({}).call("cube_read", self._handle, *place, *buffer, ctypes.byref(window))
            return Image(values, **metadata_of(window))

    def close(self) -> None:
        with self._lock:
            self._free()

    def __enter__(self) -> Cube:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
