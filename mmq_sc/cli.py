"""The ``mmq-sc`` command. Anything slow to import is imported once there is work to do."""

import logging
import re
import signal
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import current_thread, main_thread
from typing import Any

import click

from .report import _folder

_FLAGS = {
    **{name: f"--{name.replace('_', '-')}" for name in ("sample_key", "use_rep", "paired_by", "n_atoms")},
    **{"n_populations": "--n-populations", "n_jobs": "--jobs", "cohort.obs": "the sample sheet"},
    **{f"{name}=": f"--{name}" for name in ("groupby", "reference", "layer")},
    "markers=[...]": "--markers",
    "compensate=False": "--no-compensate",
    "compensate=": "--spillover",
    "intersect=True": "--intersect",
    "allow_linear=True": "--allow-linear",
    "mmq.pp.arcsinh(samples, cofactor)": "--cofactor",
    "mmq.pp.drop_nonfinite(samples)": "--drop-nonfinite",
    "mmq.pp.scale": "--scale",
    "call mmq.io.read_samples again": "run again",
    "start again from the samples as they were read": "leave out --cofactor",
}
"""How the library's remedies are spelt here."""
_REMEDY = re.compile(
    # The first branch passes over quoted text, which is the user's own.
    rf"(?<!\w)'[^']*'(?!\w)|(?<![\w/.])({'|'.join(map(re.escape, sorted(_FLAGS, key=len, reverse=True)))})=?"
)

_TABLE = click.Path(exists=True, dir_okay=False)


def _output(default: str) -> Callable[[Any], Any]:
    """Add the options of both commands."""
    folder = click.Path(file_okay=False, path_type=Path)
    options = [
        click.option(
            "--out", type=folder, default=default, show_default=True, help="Folder for the results."
        ),
        click.option(
            "--overwrite", is_flag=True, help="Replace the results of an earlier run, and nothing else."
        ),
        click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Random seed."),
        click.option("--jobs", type=click.IntRange(1), help="Threads.  [default: all cores]"),
    ]

    def add(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def _names(_context: click.Context, _option: click.Parameter, texts: Sequence[str]) -> tuple[str, ...]:
    return tuple(name.strip() for text in texts for name in text.split(",") if name.strip())


def _cofactors(_context: click.Context, _option: click.Parameter, texts: Sequence[str]) -> dict[str, float]:
    """Read numbers by marker; that for all other markers is under the empty name."""
    try:
        return {marker: float(number) for marker, _, number in (text.rpartition("=") for text in texts)}
    except ValueError:
        raise click.BadParameter("give a number such as 5 or 150, or MARKER=NUMBER") from None


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="mmq-sc")
def main() -> None:
    """Compare single-cell samples by mean measure quantization and optimal transport."""


@main.command(short_help="Analyse a folder of samples.")
@click.argument("folder")
@click.option("--metadata", type=_TABLE, help="Sample sheet (CSV, TSV or xlsx).")
@click.option("--panel", type=_TABLE, help="Channels with their antigen and marker_class.")
@click.option(
    "--cofactor",
    multiple=True,
    callback=_cofactors,
    metavar="[MARKER=]NUMBER",
    help="Transform by arcsinh: 5 for mass cytometry, 150 for flow. Repeat it for single markers.",
)
@click.option("--groupby", metavar="COLUMN", help="The metadata column to compare samples by.")
@click.option("--reference", metavar="GROUP", help="The group that the others are compared with.")
@click.option("--paired-by", metavar="COLUMN", help="What matched samples share, such as the patient.")
@click.option("--covariates", multiple=True, callback=_names, metavar="A,B", help="Columns to adjust for.")
@click.option("--markers", multiple=True, callback=_names, metavar="A,B", help="The markers to fit.")
@click.option("--n-atoms", type=click.IntRange(1), default=100, show_default=True, help="Atoms to fit.")
@click.option("--n-populations", type=click.IntRange(1), help="Populations.  [default: from the data]")
@click.option("--sample-key", metavar="COLUMN", help="The column of sample ids, if a file holds several.")
@click.option("--use-rep", metavar="KEY", help="Take values from this entry of obsm, such as X_pca.")
@click.option("--layer", metavar="KEY", help="Take values from this layer.")
@click.option("--no-compensate", is_flag=True, help="Do not apply the files' spillover matrices.")
@click.option("--spillover", type=_TABLE, help="One spillover matrix for all files.")
@click.option("--intersect", is_flag=True, help="Leave out markers that some files lack.")
@click.option("--drop-nonfinite", is_flag=True, help="Leave out cells with NaN or Inf.")
@click.option("--scale", is_flag=True, help="Give every marker the same variance.")
@click.option("--allow-linear", is_flag=True, help="Accept intensities that are not transformed.")
@click.option("--scheduler", metavar="ADDRESS", help="Work on the Dask cluster with this scheduler.")
@_output("mmq-results")
def run(**given: Any) -> None:
    """Analyse the samples in FOLDER, and write cohort.h5ad, tables, figures and report.html.

    FOLDER holds FCS, CSV, Parquet, h5ad or zarr files. It may also be one file, or a quoted glob.
    """
    if given["no_compensate"] and given["spillover"]:
        raise click.UsageError("Give --no-compensate or --spillover, not both")
    with _plain_messages():
        if given["out"].resolve() == Path(given["folder"]).resolve():
            raise ValueError(
                "The results would lie among the samples, and be read as such; name another --out"
            )
        _folder.check(given["out"], given["overwrite"])
        _say("Opening the samples")
        _analyse(_open(given), f"Cohort report: {Path(given['folder']).absolute().name}", given)


@main.command()
@_output("mmq-demo")
def demo(**given: Any) -> None:
    """Analyse a simulated cohort of blood and bone marrow, offline."""
    with _plain_messages():
        _folder.check(given["out"], given["overwrite"])
        _say("Simulating blood, healthy marrow and leukemic marrow")
        from .datasets import simulate

        design = {"groupby": "condition", "reference": "healthy marrow", "paired_by": "donor", "n_atoms": 64}
        _analyse(simulate(rng=given["seed"]), "A simulated cohort of blood and marrow", given | design)


def _open(given: dict[str, Any]) -> Any:
    from . import io, pp
    from .data.recipe import describe
    from .pp._markers import known

    reading = {
        name: given[name] for name in ("metadata", "panel", "intersect", "sample_key", "layer", "use_rep")
    }
    samples = io.read_samples(
        given["folder"], compensate=given["spillover"] or not given["no_compensate"], **reading
    )
    markers = [*(known(samples, given["markers"]) or samples.markers), *samples.state_markers]
    if given["drop_nonfinite"]:
        samples = pp.drop_nonfinite(samples, markers=markers)
    if cofactors := dict(given["cofactor"]):
        rest = dict.fromkeys(markers, cofactors.pop("")) if "" in cofactors else {}
        samples = pp.arcsinh(samples, rest | cofactors, markers=[*rest, *cofactors])
    _question(given).check(samples.metadata)
    if given["scale"]:
        samples = pp.scale(samples, markers=markers)
    _say(f"Preprocessing: {describe(samples.recipe)}")
    return samples


def _question(given: dict[str, Any]) -> Any:
    from .report._analysis import Question

    return Question(given["groupby"], given["reference"], given["paired_by"], given.get("covariates", ()))


def _analyse(samples: Any, title: str, given: dict[str, Any]) -> None:
    import matplotlib

    matplotlib.use("agg")
    from . import __version__, io, tl
    from .data.limits import MAX_ATOMS, check_count
    from .report import _analysis, _page, _sections

    check_count("n_atoms", given["n_atoms"], most=MAX_ATOMS)
    if n_populations := given.get("n_populations"):
        check_count("n_populations", n_populations, most=given["n_atoms"])
    with _abrupt_interrupts(), _cluster(given.get("scheduler")) as client:
        work = {"rng": given["seed"], "n_jobs": given["jobs"], "client": client}
        _say(f"Quantizing {len(samples):,} samples (the first run also compiles, for some seconds)")
        markers, linear = given.get("markers") or None, given.get("allow_linear", False)
        cohort = tl.quantize(samples, given["n_atoms"], markers=markers, allow_linear=linear, **work)
        found = _analysis.analyse(
            cohort, _question(given), n_populations=n_populations, announce=_say, **work
        )

    _say("Drawing the figures")
    with _abrupt_interrupts():
        parts, out = _sections.sections(found, samples), given["out"]
    for part in parts:
        part.notes[:] = map(_in_our_terms, part.notes)
    for note in dict.fromkeys(note for part in parts for note in part.notes):
        _say(f"Note: {note}")
    with _folder.writing(out, given["overwrite"], {"version": __version__, "options": given}) as draft:
        found.cohort.write_h5ad(draft / _folder.COHORT)
        (draft / _folder.REPORT).write_text(_page.render(found, parts, title), "utf-8")
        for part in parts:
            for table in part.tables:
                io.write_csv(table.frame, draft / _folder.TABLES / f"{table.name}.csv")
            for picture in part.pictures:
                (draft / _folder.FIGURES / f"{picture.name}.png").write_bytes(picture.png)
    click.echo(f"Wrote {_folder.COHORT}, tables and figures in {out}. Open {out / _folder.REPORT}")


@contextmanager
def _cluster(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    if not address.strip():
        raise ValueError("--scheduler is empty; give the address that dask scheduler printed")
    try:
        from distributed import CancelledError, Client, KilledWorker
    except ImportError:
        raise ValueError(
            '--scheduler needs Dask; in your clone of mmq_sc, run pip install ".[dask]"'
        ) from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"No Dask scheduler answers at {address!r} ({error}); check --scheduler") from error
    with client:
        count = len(client.nthreads())
        _say(f"Dask workers: {count:,}" if count else "The cluster has no workers yet; waiting for one")
        try:
            yield client
        except (CancelledError, KilledWorker) as error:
            raise ValueError(
                f"The cluster failed; see the logs of its scheduler and workers ({error})"
            ) from error


@contextmanager
def _abrupt_interrupts() -> Iterator[None]:
    """Let Ctrl-C end the process at once while there is nothing to undo.

    Python drops a KeyboardInterrupt that lands in a finalizer, and matplotlib runs many.
    """
    with ExitStack() as stack:
        if (
            current_thread() is main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        ):
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_DFL))
        yield


@contextmanager
def _plain_messages() -> Iterator[None]:
    """Show the library's log, warnings and refusals as lines of text."""
    log, handler = logging.getLogger("mmq_sc"), logging.StreamHandler()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings(action="ignore"):
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: _say(f"Warning: {_in_our_terms(str(message))}")
            yield
    except (ValueError, OSError) as error:
        raise click.ClickException(_in_our_terms(str(error))) from error
    except MemoryError as error:
        raise click.ClickException(
            "Out of memory; use a lower --n-atoms or --jobs, or fewer samples"
        ) from error
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def _in_our_terms(message: str) -> str:
    def spell(match: re.Match[str]) -> str:
        takes_value = match.string[match.end() :].startswith("'")
        return match[0] if match[1] is None else _FLAGS[match[1]] + " " * takes_value

    return _REMEDY.sub(spell, message)


def _say(line: str) -> None:
    click.echo(line, err=True)
