"""Image files, as rows by columns by channels. TIFF is read by tifffile, and the rest by Pillow."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image

from ..data.limits import check_memory
from ._files import suffix

_TIFF = (".tif", ".tiff")
SUFFIXES = (*_TIFF, ".png", ".jpg", ".jpeg")

_COLORS = ("red", "green", "blue", "alpha")
_COLOR_SPACES = (tifffile.PHOTOMETRIC.RGB, tifffile.PHOTOMETRIC.YCBCR)
_GRAYS = ("gray", "alpha")


class Header(NamedTuple):
    """What an image holds."""

    shape: tuple[int, int]
    channels: tuple[str, ...]
    dtype: np.dtype
    channel_axis: int | None = None
    """Where tifffile has the channels; ``None`` for an image that Pillow reads."""


def read_header(path: Path, channel_axis: int | None = None) -> Header:
    """Describe an image without decoding it."""
    with _naming(path):
        header = _tiff_header(path, channel_axis) if suffix(path) in _TIFF else _picture_header(path)
    n_bytes = header.shape[0] * header.shape[1] * len(header.channels) * header.dtype.itemsize
    check_memory(n_bytes, f"The image {path}", "cut it into tiles")
    return header


def read_pixels(path: Path, header: Header) -> NDArray[Any]:
    """Decode an image into pixels, row by row, by channels."""
    with _naming(path):
        if header.channel_axis is None:
            with Image.open(path) as image:
                values = np.asarray(image.convert(_mode(image)))
        else:
            values = np.moveaxis(tifffile.imread(path), header.channel_axis, -1)
        return values.reshape(-1, len(header.channels))


def read_mask(path: Path) -> NDArray[Any]:
    """Decode a mask into its labels, whatever colours a palette gives them."""
    with _naming(path):
        if suffix(path) in _TIFF:
            return tifffile.imread(path).squeeze()
        with Image.open(path) as image:
            if len(image.getbands()) == 1:
                return np.asarray(image)
            return np.asarray(image.convert("RGB")).max(axis=2)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each codec has its own kind
        raise ValueError(f"Cannot read the image {path}: {error}") from error


def _mode(image: Image.Image) -> str:
    if image.mode.startswith("I"):
        return "I"
    return Image.getmodebase(image.mode).replace("P", "RGB") + ("A" if image.has_transparency_data else "")


def _picture_header(path: Path) -> Header:
    with Image.open(path) as image:
        mode = _mode(image)
        channels = (_COLORS if mode.startswith("RGB") else _GRAYS)[: Image.getmodebands(mode)]
        return Header((image.height, image.width), channels, np.dtype(np.uint16 if mode == "I" else np.uint8))


def _tiff_header(path: Path, channel_axis: int | None) -> Header:
    with tifffile.TiffFile(path) as file:
        # In an ImageJ file, a palette only says how to show intensities.
        if file.pages.first.photometric == tifffile.PHOTOMETRIC.PALETTE and not file.is_imagej:
            return _picture_header(path)
        return _stack_header(file, channel_axis)


def _stack_header(file: tifffile.TiffFile, channel_axis: int | None) -> Header:
    series = file.series[0]
    sizes = {axis: size for axis, size in enumerate(series.shape) if size > 1 or series.axes[axis] in "YX"}
    shape, axes = list(sizes.values()), "".join(series.axes[axis] for axis in sizes)
    if len(shape) == 2:
        return Header((shape[0], shape[1]), _GRAYS[:1], series.dtype, -1)
    if len(shape) > 3 or (channel_axis is None and {"Z", "T"} & set(axes)):
        remedy = "save each plane by itself" + (", or pass channel_axis=0" if len(shape) == 3 else "")
        raise ValueError(f"its axes are {axes}, and not channels, rows and columns; {remedy}")
    if channel_axis is None:
        channel_axis = max(axes.find("C"), axes.find("S"))
    else:
        channel_axis %= 3
    if channel_axis < 0:  # unlabelled planes come first, unless the last axis is too short to be the width
        channel_axis = 2 if 2 * shape[2] < min(shape[:2]) else 0
    count = shape.pop(channel_axis)
    is_color = axes[channel_axis] == "S" and series.keyframe.photometric in _COLOR_SPACES and count <= 4
    names = _COLORS[:count] if is_color else _channel_names(file, count)
    return Header((shape[0], shape[1]), names, series.dtype, list(sizes)[channel_axis])


def _channel_names(file: tifffile.TiffFile, count: int) -> tuple[str, ...]:
    names = (file.imagej_metadata or {}).get("Labels", ())
    if file.ome_metadata:
        channels = ElementTree.fromstring(file.ome_metadata).findall("{*}Image[1]/{*}Pixels/{*}Channel")
        names = [channel.get("Name") for channel in channels]
    if all(names) and len(set(names)) == len(names) == count:
        return tuple(names)
    return tuple(f"channel{number}" for number in range(1, count + 1))
