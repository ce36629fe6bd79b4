import numpy as np
import pandas as pd
import pytest
from fcs_files import write_fcs_file

import mmq_sc as mmq

LEVEL = {"CD3": 3, "CD4": 4, "CD8": 8, "HLA-DR": 9, "HLADR": 9, None: 1}


def study(folder, **files):
    for name, labels in files.items():
        channels = [f"FL{i + 1}-A" for i in range(len(labels))]
        write_fcs_file(folder / f"{name}.fcs", [[LEVEL[label] for label in labels]], channels, labels)
    return folder


def values(samples):
    return [adata.to_df().iloc[0].to_dict() for adata in samples.values()]


def test_markers_align_by_name(tmp_path):
    folder = study(tmp_path, a=["CD3", "CD4"], b=["CD4", "CD3"])
    for panel in (None, pd.DataFrame({"antigen": ["CD4", "CD3"]})):
        assert values(mmq.io.read_samples(folder, panel=panel)) == [{"CD3": 3, "CD4": 4}] * 2
    with pytest.raises(ValueError, match="'CD3' in channel 'FL1-A'.*b.fcs has 'CD4'"):
        mmq.io.read_samples(
            folder, panel=pd.DataFrame({"channel": ["FL1-A", "FL2-A"], "antigen": ["CD3", "CD4"]})
        )


def test_two_names_for_a_marker(tmp_path):
    folder = study(tmp_path, a=["CD3", "HLA-DR"], b=["CD3", "HLA-DR"], c=["CD3", "HLADR"])
    with pytest.raises(ValueError, match=r"c.fcs lacks marker 'HLA-DR' \(it has 'HLADR'\).*antigen"):
        mmq.io.read_samples(folder)
    aliases = {"channel": ["CD3", "HLA-DR", "HLADR"], "antigen": ["CD3", "HLA-DR", "HLA-DR"]}
    by_channel = {"fcs_colname": ["FL1-A", "FL2-A"], "antigen": ["CD3", "HLA-DR"]}
    for panel in (aliases, by_channel):
        assert values(mmq.io.read_samples(folder, panel=pd.DataFrame(panel))) == [{"CD3": 3, "HLA-DR": 9}] * 3


def test_markers_are_intersected_only_on_request(tmp_path):
    folder = study(tmp_path, a=["CD3", "CD4"], b=["CD3"])
    with pytest.raises(ValueError, match="b.fcs lacks marker 'CD4'.*intersect=True"):
        mmq.io.read_samples(folder)
    samples = mmq.io.read_samples(folder, intersect=True)
    assert values(samples) == [{"CD3": 3}] * 2
    assert "CD4 (not in every sample)" in repr(samples)
    assert mmq.io.read_samples(folder, panel=pd.DataFrame({"channel": ["CD3"]})).markers == ["CD3"]


def test_a_panel_as_saved_from_a_spreadsheet(tmp_path):
    folder = study(tmp_path, a=["CD3", "CD4", None, "CD8", "HLADR"])
    text = "Panel 2;;\n\nFCS_colname;Antigen;Marker Class\nFL1.A ;;Type\nFL2-A;T4;STATE\nFL3-A;CD19;type\n"
    (folder / "panel.csv").write_text(text + "FL4-A;;\nFL9-A;absent;none\n")
    samples = mmq.io.read_samples(folder, panel=folder / "panel.csv")
    assert (samples.markers, samples.state_markers) == (["CD3", "CD19"], ["T4"])
    assert samples.panel["reason"].tolist()[3:] == ["by the panel", "not in the panel"]


def test_a_repeated_name_matters_only_if_it_is_chosen(tmp_path):
    folder = study(tmp_path, a=["CD3", "CD3", "CD4"])
    panel = pd.DataFrame({"channel": ["FL1-A", "FL2-A", "FL3-A"], "antigen": ["CD3", "CD3", "CD4"]})
    assert mmq.io.read_samples(folder).markers == ["FL1-A", "FL2-A", "CD4"]
    samples = mmq.io.read_samples(folder, panel=panel.assign(marker_class=["none", "type", "type"]))
    assert samples.panel.loc[samples.markers, "channel"].tolist() == ["FL2-A", "FL3-A"]
    with pytest.raises(ValueError, match="several channels of .*a.fcs the name 'CD3'"):
        mmq.io.read_samples(folder, panel=panel)


@pytest.mark.parametrize(
    ("panel", "message"),
    [
        ({"channel": ["CD3", "CD44"]}, "'CD44', which no file has.*'CD4'"),
        ({"channel": ["CD3"], "marker_class": ["lineage"]}, "'CD3' is 'lineage'"),
        ({"channel": ["CD3", "CD3"], "marker_class": ["type", "state"]}, "rows for 'CD3' that differ"),
        ({"channel": []}, "lists no channels"),
        ({"name": ["CD3"]}, "needs a column 'channel'"),
    ],
)
def test_faulty_panels(tmp_path, panel, message):
    with pytest.raises(ValueError, match=message):
        mmq.io.read_samples(study(tmp_path, a=["CD3", "CD4"]), panel=pd.DataFrame(panel))


def test_flowjo_exports_use_the_compensated_copy(tmp_path):
    write_fcs_file(tmp_path / "a.fcs", [[1, 2, 3]], ["FSC-A", "PE-A", "Comp-PE-A"], [None, "CD3", "CD3"])
    assert values(mmq.io.read_samples(tmp_path)) == [{"CD3": 3}]


def test_bcr_xl_has_the_usual_names(data_dir):
    samples = mmq.io.read_samples(data_dir / "bcr_xl", panel=data_dir / "bcr_xl" / "panel.csv")
    assert samples.markers == ["CD3", "CD45", "CD4", "CD20", "CD33", "CD123", "CD14", "IgM", "HLA-DR", "CD7"]
    assert "pS6" in samples.state_markers
    unguided = mmq.io.read_samples(data_dir / "bcr_xl").panel
    np.testing.assert_array_equal(unguided["marker_class"] == "none", samples.panel["marker_class"] == "none")


@pytest.mark.parametrize("heading", ["Type", "Marker Type", "marker_clas"])
def test_classes_are_found_under_any_heading(tmp_path, heading):
    panel = pd.DataFrame({"antigen": ["CD3", "CD4", "CD8"], heading: ["Type", "state", None]})
    samples = mmq.io.read_samples(study(tmp_path, a=["CD3", "CD4", "CD8"]), panel=panel)
    assert (samples.markers, samples.state_markers) == (["CD3"], ["CD4"])


@pytest.mark.parametrize("flags", [("1", "0"), ("TRUE", "FALSE"), ("x", ""), ("1", "")])
def test_a_choice_by_flags_is_not_ignored(tmp_path, flags):
    (tmp_path / "panel.csv").write_text("antigen,use\nCD3,{}\nCD4,{}\n".format(*flags))
    with pytest.raises(ValueError, match="marks some channels in column 'use'"):
        mmq.io.read_samples(study(tmp_path, a=["CD3", "CD4"]), panel=tmp_path / "panel.csv")


def test_a_sheet_column_does_not_hide_a_channel(tmp_path):
    path = write_fcs_file(tmp_path / "a.fcs", [[1, 7], [2, 8]], ["CD3", "Time"])
    cells = mmq.io.read_samples(path, metadata=pd.DataFrame({"file": ["a"], "Time": ["day 1"]}))["a"].obs
    assert cells["Time (channel)"].tolist() == [7, 8]
    assert set(cells["Time"]) == {"day 1"}


def test_numbered_labels_in_a_table_are_no_markers(tmp_path):
    (tmp_path / "a.csv").write_text("CD3,sample,cluster,leiden\n0.5,1,17,3\n0.7,1,2,0\n")
    assert mmq.io.read_samples(tmp_path).markers == ["CD3"]


def test_cells_are_got_by_channel_and_a_bad_count_is_refused(tmp_path):
    samples = mmq.io.read_samples(study(tmp_path, a=["CD3", "CD4"]))
    assert mmq.get.cells(samples, markers="FL2-A").to_dict("list") == {"CD4": [4]}
    with pytest.raises(ValueError, match="n_cells"):
        mmq.get.cells(samples, n_cells=-1)
