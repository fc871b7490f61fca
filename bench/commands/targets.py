"""The rows that have a target."""

from collections.abc import Callable
from functools import partial

import numpy as np

from commands import inputs, peers
from commands.timing import OUT, Program, Row, tool

CUBIC = "`gdal_translate -r cubic`"


def classify() -> Row:
    own = tool("classify", inputs.tiled_scene(), OUT / "map.npy", "--model", inputs.classifier())
    peer = peers.svc(36 * inputs.scene()[..., 0].size)
    return Row("Classifying the scene tiled 6 x 6", own, "`SVC.predict`", peer, target=50)


def upscale_square(shape: str, scale: int) -> Program:
    return tool("upscale", inputs.square(shape), OUT / "out.img", "--scale", scale)


def upscale(scale: int, target: float) -> Row:
    peer = peers.resample(inputs.square(), scale)
    return Row(f"Upscaling 290 x 290 pixels by {scale}", upscale_square("full", scale), CUBIC, peer, target)


def upscale_no_data(shape: str) -> Row:
    work = f"Upscaling them by 2, with 90% no-data around a {shape}"
    return Row(work, upscale_square(shape, 2), "the full cube", upscale_square("full", 2), target=2.5)


def convert(form: str, output: str) -> Row:
    source = inputs.cube("large", form)
    name, options = {
        "GeoTIFF": ("out.tif", []),
        "ENVI": ("out.img", []),
        "DEFLATE": ("out.tif", ["TILED=YES", "COMPRESS=DEFLATE"]),
    }[output]
    own = tool("convert", source, OUT / name, *(f"--co={option}" for option in options))
    flags = ["-of", "ENVI"] if output == "ENVI" else [word for each in options for word in ("-co", each)]
    peer = peers.translate(source, name, *flags)
    return Row(f"Converting {inputs.FORMS[form]} to {output}", own, "`gdal_translate`", peer, target=1.2)


def info(form: str) -> Row:
    source = inputs.cube("large", form)
    peer = Program(("gdalinfo", source))
    return Row(f"`info` on {inputs.FORMS[form]}", tool("info", source), "`gdalinfo`", peer, target=0.8)


def info_tiny() -> Row:
    source = inputs.made("tiny.npy", lambda path: np.save(path, inputs.scene()[:8, :8, :4]))
    peer = Program(("gdalinfo", "--version"))
    return Row("`info` on a tiny `.npy`", tool("info", source), "`gdalinfo --version`", peer, target=4)


def scan_upscale() -> Row:
    lines = inputs.scan_lines()
    own = tool("scan", "upscale", "--scale", 2, "--header", lines.with_suffix(".hdr"), stdin=lines)
    peer = tool("upscale", lines, OUT / "out.img", "--scale", 2)
    cause = "its network repeats the margins of short strips, and no thread writes beside it"
    return Row("`scan upscale`, 300 lines of 1,000", own, "their file", peer, 0.8, megabytes=128, cause=cause)


ROWS: dict[str, Callable[[], Row]] = {
    "target-classify": classify,
    "target-upscale-2": partial(upscale, 2, 1.5),
    "target-upscale-4": partial(upscale, 4, 3.5),
    "target-nodata-corner": partial(upscale_no_data, "corner"),
    "target-nodata-strip": partial(upscale_no_data, "strip"),
    "target-convert-to-tif": partial(convert, "deflate", "GeoTIFF"),
    "target-convert-to-envi": partial(convert, "deflate", "ENVI"),
    "target-convert-to-deflate": partial(convert, "deflate", "DEFLATE"),
    "target-convert-bands-to-tif": partial(convert, "deflate-bands", "GeoTIFF"),
    "target-info-deflate": partial(info, "deflate"),
    "target-info-bands": partial(info, "deflate-bands"),
    "target-info-tiny": info_tiny,
    "target-scan-upscale": scan_upscale,
}
