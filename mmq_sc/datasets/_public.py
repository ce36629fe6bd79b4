"""Public cohorts, described from their authors' own files."""

from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import pandas as pd
from anndata import AnnData, read_h5ad
from natsort import natsorted

from .. import io, pp
from ..data.limits import check_count
from ..data.samples import Samples
from ._registry import fetch, folder

_BCR_XL_PANEL = {
    "type": (
        "CD3(110:114)Dd CD45(In115)Dd CD4(Nd145)Dd CD20(Sm147)Dd CD33(Nd148)Dd CD123(Eu151)Dd CD14(Gd160)Dd "
        "IgM(Yb171)Dd HLA-DR(Yb174)Dd CD7(Yb176)Dd"
    ),
    "state": (
        "pNFkB(Nd142)Dd pp38(Nd144)Dd pStat5(Nd150)Dd pAkt(Sm152)Dd pStat1(Eu153)Dd pSHP2(Sm154)Dd "
        "pZap70(Gd156)Dd pStat3(Gd158)Dd pSlp76(Dy164)Dd pBtk(Er166)Dd pPlcg2(Er167)Dd pErk(Er168)Dd "
        "pLat(Er170)Dd pS6(Yb172)Dd"
    ),
}


def bcr_xl(*, raw: bool = False) -> Samples:
    """Load mass cytometry of blood from 8 donors, with and without stimulation (Bodenmiller et al. 2012).

    Parameters
    ----------
    raw
        Leave out the arcsinh with cofactor 5.

    Returns
    -------
    16 samples with 10 type and 14 state markers, and the metadata ``condition`` and ``patient``.
    """
    table, *files = fetch("bcr_xl")
    sheet = pd.read_csv(table).rename(columns={"shortname": "sample_id"})
    panel = pd.DataFrame(
        [(channel, kind) for kind, channels in _BCR_XL_PANEL.items() for channel in channels.split()],
        columns=["channel", "marker_class"],
    )
    samples = io.read_samples(files, metadata=sheet, panel=panel)
    return samples if raw else pp.arcsinh(samples, 5)


def flowcap_aml20(*, raw: bool = False) -> Samples:
    """Load flow cytometry of 10 AML and 10 normal samples from FlowCAP-II (Aghaeepour et al. 2013).

    Parameters
    ----------
    raw
        Leave out the arcsinh with cofactor 150.

    Returns
    -------
    20 samples of 500 cells with 5 markers, and the metadata ``diagnosis`` and ``split``.
    """
    table, *files = fetch("flowcap_aml20")
    sheet = pd.read_csv(table).rename(columns={"fcsName": "file", "Label": "diagnosis", "dataset": "split"})
    samples = io.read_samples(files, metadata=sheet)
    return samples if raw else pp.arcsinh(samples, 150)


def kidney_igan(*, raw: bool = False) -> Samples:
    """Load the shapes of glomeruli in kidney biopsies with IgA nephropathy (Joodaki et al. 2024).

    Parameters
    ----------
    raw
        Leave out the scaling of the features over the cohort.

    Returns
    -------
    634 samples of 2 to 415 glomeruli with 14 features, and the metadata ``status``, ``sex`` and ``Age``.
    """
    samples = Samples(read_h5ad(fetch("kidney_igan")[0]), sample_key="sampleID")
    return samples if raw else pp.scale(samples)


def kang() -> AnnData:
    """Load single-cell RNA-seq of blood, with and without stimulation (Kang et al. 2018).

    Returns
    -------
    The cells as published, by genes, with ``obs["sample_id"]`` made from ``replicate`` and ``label``.
    Reduce them with scanpy, then quantize with ``sample_key="sample_id", use_rep="X_pca"``.
    """
    cells = read_h5ad(fetch("kang")[0])
    ids = cells.obs["replicate"].astype(str) + "_" + cells.obs["label"].astype(str)
    cells.obs["sample_id"] = ids.astype("category")
    return cells


def eurosat(n_per_class: int | None = 100) -> Samples:
    """Load satellite images of 10 classes of land cover (Helber et al. 2019), each pixel a point.

    Parameters
    ----------
    n_per_class
        Take at most this many images of each class, those with the lowest numbers. ``None`` takes all.

    Returns
    -------
    Samples of 4,096 pixels in red, green and blue from 0 to 255, with the metadata ``land_cover``.
    """
    most = None if n_per_class is None else check_count("n_per_class", n_per_class)
    images = folder("eurosat_rgb")
    if not any(images.glob("*/*.jpg")):
        _unpack_eurosat(images)
    files = [
        file
        for kind in sorted(images.iterdir())
        for file in natsorted(kind.glob("[!.]*.jpg"), key=lambda file: file.name)[:most]
    ]
    samples = io.read_images(files)
    samples.metadata["land_cover"] = pd.Categorical([name.rpartition("_")[0] for name in samples])
    return samples


def _unpack_eurosat(images: Path) -> None:
    """Unpack beside the folder and rename, so that an interrupted run leaves no part of it."""
    images.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=images.parent) as scratch:
        with ZipFile(fetch("eurosat_rgb", Path(scratch))[0]) as archive:
            archive.extractall(scratch)
        next(Path(scratch).glob("*/*/[!.]*.jpg")).parents[1].rename(images)
