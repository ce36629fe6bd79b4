"""Open images as Samples, each pixel a point."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from threading import Lock
from typing import Any
from uuid import uuid4

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..data.convert import Converted
from ..data.limits import check_markers
from ..data.matrix import MatrixSource
from ..data.messages import check_choice, listed
from ..data.panel import default_panel
from ..data.samples import Samples, as_list
from ._files import PathLike, find_files, stem
from ._pixels import SUFFIXES, Header, read_header, read_mask, read_pixels
from ._sheet import name_samples
from ._source import FileSource
from ._table import Table

_KEPT_BYTES = 1 << 28


def read_images(
    source: PathLike | Iterable[PathLike],
    *,
    metadata: Table | None = None,
    masks: PathLike | Iterable[PathLike] | None = None,
    markers: Sequence[str] | None = None,
    channel_axis: int | None = None,
) -> Samples:
    """Open images as samples whose points are their pixels. Pixels are decoded when they are needed.

    Parameters
    ----------
    source
        A folder, a glob or a list of JPEG, PNG or TIFF files.
    metadata
        A sample sheet, as for :func:`~mmq_sc.io.read_samples`.
    masks
        A folder, a glob or a list of masks, each named as its image, with or without ``_mask``. Pixels
        that are 0 in the mask are left out.
    markers
        A name for each channel. By default ``red``, ``green`` and ``blue``; ``gray``; the names in an OME or
        ImageJ TIFF; or ``channel1``, ``channel2`` and so on. An ``alpha`` channel is not fitted.
    channel_axis
        Whether a TIFF has its channels first (0) or last (-1), if it does not say so rightly itself.

    Returns
    -------
    Samples of the values as they are stored, such as 0 to 255. Each pixel has its ``obs["y"]`` and
    ``obs["x"]``, and with masks its ``obs["mask"]``.
    """
    if channel_axis is not None:
        check_choice("channel_axis", str(channel_axis), ("0", "-1", "2"))
    mask_files = [] if masks is None else find_files(masks, SUFFIXES)
    paths, table = name_samples(find_files(source, SUFFIXES, skip=mask_files), metadata)
    own_masks = {} if masks is None else _match_masks(paths.values(), mask_files)
    names = None if markers is None else tuple(map(str, as_list(markers)))
    sources = {
        name: ImageSource(path, read_header(path, channel_axis), own_masks.get(path), names)
        for name, path in paths.items()
    }
    return Samples(Converted(dict(sources), table, _panel(sources), ()))


class _Decoded:
    """The images decoded last: a pass reads a large one in parts, and a tool makes several passes."""

    def __init__(self) -> None:
        self.images: dict[object, NDArray[Any]] = {}
        self.n_bytes, self.lock = 0, Lock()

    def get(self, source: "ImageSource") -> NDArray[Any]:
        with self.lock:
            if source.key not in self.images:
                while self.n_bytes > _KEPT_BYTES and len(self.images) > 1:
                    self.n_bytes -= self.images.pop(next(iter(self.images))).nbytes
                self.images[source.key] = source.decode()
                self.n_bytes += self.images[source.key].nbytes
            return self.images[source.key]


_decoded = _Decoded()


class ImageSource(MatrixSource, FileSource):
    """The pixels of an image, row by row, or those that a mask keeps."""

    def __init__(self, path: Path, header: Header, mask: Path | None, names: tuple[str, ...] | None) -> None:
        FileSource.__init__(self, path)
        self.header, self.mask, self.key = header, mask, uuid4().int
        if names is not None and not len(set(names)) == len(names) == len(header.channels):
            raise ValueError(f"{path} has {len(header.channels)} channels; give each its own name in markers")
        n_pixels = header.shape[0] * header.shape[1] if mask is None else np.count_nonzero(self._labels(mask))
        MatrixSource.__init__(self, names or header.channels, slice(0, n_pixels))

    def open(self) -> AbstractContextManager[Any]:
        return nullcontext(_decoded.get(self))

    def decode(self) -> NDArray[Any]:
        """Read the pixels that are kept."""
        self.check_unchanged()
        pixels = read_pixels(self.path, self.header)
        if self.mask is not None:
            pixels = pixels[self._labels(self.mask) != 0]
            if len(pixels) != self.n_cells:
                raise ValueError(f"{self.mask} has changed since it was opened; read the images again")
        return pixels

    def obs(self) -> pd.DataFrame:
        labels = None if self.mask is None else self._labels(self.mask)
        places = np.arange(self.n_cells) if labels is None else np.flatnonzero(labels)
        y, x = np.divmod(places, self.header.shape[1])
        return pd.DataFrame({"y": y, "x": x} | ({} if labels is None else {"mask": labels[places]}), places)

    def _labels(self, mask: Path) -> NDArray[Any]:
        labels = read_mask(mask)
        if labels.shape != self.header.shape:
            raise ValueError(
                f"The mask {mask} has shape {labels.shape}, and its image has {self.header.shape}; "
                "save them at one size"
            )
        return labels.ravel()


def _match_masks(images: Iterable[Path], masks: Sequence[Path]) -> dict[Path, Path]:
    by_name = defaultdict(list)
    for mask in masks:
        by_name[_bare(mask)].append(mask)
    found = {}
    for image in images:
        fitting = by_name[_bare(image)]
        found[image] = [
            mask for mask in fitting if len(fitting) == 1 or mask.parent.name == image.parent.name
        ]
    if unmatched := [image.name for image, own in found.items() if len(own) != 1]:
        raise ValueError(
            f"Image {listed(unmatched)} has no mask, or several; name one mask as each image, with or "
            "without '_mask'"
        )
    return {image: own[0] for image, own in found.items()}


def _bare(path: Path) -> str:
    return stem(path).removesuffix(".ome").removesuffix("_mask")


def _panel(sources: Mapping[str, ImageSource]) -> pd.DataFrame:
    """List the channels, once all images are seen to have the same ones, on the same scale."""
    kinds = {}
    for name, source in sources.items():
        channels = tuple(sorted(set(source.markers) - {"alpha"}))
        kinds[channels, "float" if source.header.dtype.kind == "f" else source.header.dtype.name] = name
    if len(kinds) > 1:
        told = [f"{name!r} has {listed(channels)} as {dtype}" for (channels, dtype), name in kinds.items()]
        raise ValueError(f"The images differ ({'; '.join(told[:4])}); save them all in one way")
    markers = max((sources[name].markers for name in sorted(sources)), key=len)
    check_markers(len(markers))
    panel = default_panel(markers)
    panel.loc[panel.index == "alpha", ["marker_class", "reason"]] = ["none", "transparency"]
    return panel
