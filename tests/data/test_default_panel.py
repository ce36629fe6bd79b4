import numpy as np
import pandas as pd
import pytest

import mmq_sc as mmq
from mmq_sc.data.panel import default_panel

LEFT_OUT = {
    "bookkeeping": "Time|Event_length|Cell_length|Event #|File Number|Center|Residual|Width|HDR-T|tSNE1",
    "scatter": "FSC-A|SSC-B-H|FS Lin|SS INT LIN|VSSC-A|Forward Scatter|FSC 488/10-A",
    "viability": "Live/Dead NIR|L/D|LD|Zombie Aqua|7-AAD|DAPI-A|PI|195Pt_Cisplatin|FVS780|Viability|Pt195Di",
    "DNA": "DNA1|DNA-2|191Ir_DNA1|DNA(Ir193)Dd|Ir191Di|193Ir|Hoechst 33342",
    "bead": "beadDist|140Ce_EQ_beads|Ce140Di",
    "barcode": "BC1|102Pd_BC1|Pd104Di|CD45 barcode|MCB3",
}
MARKERS = (
    "CD3|Tim-3|TIMELESS|DNAM-1|DNA-PKcs|dsDNA|BCL2|Bcl-6|BCMA|PI3K|PI-9|GST-pi|LDHA|LD78|SSEA-4|FSCN1|SSC5D"
    "|Livin|CD4 DAPI-A|195Pt_CD8|106Pd_CD45|IgD|FL1-H|Sm147Di|Ki-67|Siglec-F|LAG3|EQTN"
)


@pytest.mark.parametrize("reason", LEFT_OUT)
def test_channels_that_are_not_markers(reason):
    names = LEFT_OUT[reason].split("|")
    panel = default_panel(names, names)
    assert panel["reason"].to_dict() == dict.fromkeys(names, reason)
    assert set(panel["marker_class"]) == {"none"}


def test_real_markers_stay():
    names = MARKERS.split("|")
    assert default_panel(names, names)["marker_class"].to_dict() == dict.fromkeys(names, "type")
    assert set(default_panel(["CD3", "CD45"], ["DAPI-A", "Pt195Di"])["marker_class"]) == {"type"}


def test_genes_stay_and_bookkeeping_goes():
    genes = ["DNA2", "BC1", "PI3", "SSC4D", "SS18", "FSCB", "TIMM8A", "BC005537", "Width", "Time"]
    assert default_panel(genes)["reason"].tolist() == [""] * 9 + ["bookkeeping"]


@pytest.mark.parametrize(
    ("channels", "kept"),
    [("FL1-A FL1-H FL1-W FL2-A", "FL1-A FL2-A"), ("FL1-H FL2-H FL2-A FL2-W", "FL1-H FL2-H")],
)
def test_each_stain_is_fitted_once(channels, kept):
    panel = default_panel(channels.split(), channels.split())
    assert panel.index[panel["marker_class"] == "type"].tolist() == kept.split()


def test_a_frame_from_a_cytometer_is_recognised():
    frame = pd.DataFrame(np.ones((2, 3)), columns=["FSC-A", "Viability", "CD3"])
    assert mmq.Samples([frame]).markers == ["CD3"]


def test_users_classes_are_tidied_and_obeyed():
    panel = default_panel(["Time", "b", "c", "d"], classes=[" Type", "STATE", np.nan, "None"])
    assert panel["marker_class"].tolist() == ["type", "state", "none", "none"]
    with pytest.raises(ValueError, match="'b' is 'lineage'"):
        default_panel(["b"], classes=["lineage"])
