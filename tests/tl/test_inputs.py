import numpy as np
import pandas as pd
import pytest
from clouds import MARKERS, as_anndata, clouds
from fcs_files import write_fcs_file

import mmq_sc as mmq

FRAMES = clouds(3)


def test_a_mask_is_aligned_by_name_and_a_set_is_sorted():
    mask = pd.Series([True, True, False, False], MARKERS[::-1])
    assert set(mmq.get.atoms(mmq.tl.quantize(FRAMES, 3, markers=mask))) == set(MARKERS[2:])
    assert set(mmq.pp.arcsinh(FRAMES, 5, markers=mask).recipe[0].rescaled()) == set(MARKERS[2:])
    assert list(mmq.get.atoms(mmq.tl.quantize(FRAMES, 3, markers=set(MARKERS)))) == sorted(MARKERS)


@pytest.mark.parametrize("option", ["markers", "state_markers"])
def test_a_left_out_channel_is_not_used_on_another_scale(option):
    frames = {name: frame.assign(Event_length=frame["CD3"].abs()) for name, frame in FRAMES.items()}
    samples, choice = mmq.pp.arcsinh(frames, 5), {option: ["CD4", "Event_length"]}
    with pytest.raises(
        ValueError, match="'Event_length' is left out by the panel, so arcsinh passed it over"
    ):
        mmq.tl.quantize(samples, 3, **choice)
    assert mmq.tl.quantize(samples, 3, allow_linear=True, **choice).n_vars == 3
    assert mmq.tl.quantize(mmq.pp.arcsinh(samples, 5, markers="Event_length"), 3, **choice).n_vars == 3


@pytest.mark.parametrize("form", [pd.DataFrame, as_anndata])
def test_linear_intensities_in_memory_are_known_by_their_headings(form):
    frame = (1000 * FRAMES["s0"]).assign(**{"FSC-A": 1.0})
    with pytest.raises(ValueError, match="still on a linear scale"):
        mmq.tl.quantize([form(frame)], 3)


@pytest.mark.parametrize("tool", [mmq.tl.quantize, mmq.tl.scan_atoms])
def test_a_number_that_describes_the_samples_is_not_fitted(tool):
    table = pd.concat(frame.assign(id=name, day=i, blank=0) for i, (name, frame) in enumerate(FRAMES.items()))
    with pytest.raises(ValueError, match="Column 'day' has one value in each sample"):
        tool(table, sample_key="id")
    cohort = mmq.tl.quantize(table.astype({"day": "category"}), 3, sample_key="id")
    assert cohort.obs["day"].tolist() == [0, 1, 2]


def test_given_atoms_may_name_channels_and_must_lie_near_the_cells(tmp_path):
    channels = ["FL1", "FL2", "FL3", "FL4"]
    samples = mmq.io.read_samples(write_fcs_file(tmp_path / "a.fcs", FRAMES["s0"], channels, MARKERS))
    cohort = mmq.tl.quantize(samples, 5)
    atoms = mmq.get.atoms(cohort)
    again = mmq.tl.quantize(samples, atoms=atoms.set_axis(channels, axis="columns"))
    np.testing.assert_array_equal(again.X, cohort.X)
    with pytest.warns(UserWarning, match="far from the cells"):
        mmq.tl.quantize(samples, atoms=100 * atoms)
    with pytest.raises(TypeError, match=r"tl\.ingest"):
        mmq.tl.quantize(samples, atoms=cohort)
