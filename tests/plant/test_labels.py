import pytest
from hypothesis import given
from hypothesis import strategies as st

from plantgate.plant.labels import best_fits, near_ids, sure_fragments


@pytest.mark.parametrize(
    ("typed", "label", "fits"),
    [
        ("turbine 4", "TURBINE-04", True),
        ("gw7", "GW_007", True),
        ("line 1/pump 2", "LINE-1.PUMP-02", True),
        ("pump 0", "PUMP-00", True),
        ("öl–pumpe", "ÖL PUMPE", True),
        ("turbine 4", "TURBINE-40", False),
        ("turbine", "TURBINE-04", False),
        ("007", "0070", False),
        ("1-23", "12-3", False),
        ("valve 1.5", "VALVE-1.05", False),
        ("bus a", "BUS-A+", False),
        ("-9", "9", False),
        ("", "-", False),
    ],
)
def test_what_counts_as_the_same_name(typed, label, fits):
    assert best_fits(typed, [(label,)]) == ([label] if fits else [])


def test_a_stricter_fit_beats_a_looser_one():
    assets = [("TURBINE-04", "North"), ("A", "Turbine 4"), ("B", "turbine 4")]
    assert best_fits("turbine 4", assets) == ["B"]
    assert best_fits("TURBINE 4", assets) == ["A", "B"]
    assert best_fits("turbine4", assets) == ["TURBINE-04", "A", "B"]


def test_an_asset_that_fits_by_several_labels_is_one_asset():
    assert best_fits("p1", [("P-1", "P 1", "p_01"), ("P-1", "P 1", "other")]) == ["P-1"]
    assert near_ids("compresor", [("C-1", "Compressor", "compressor a"), ("P-1", "Pump")]) == ["C-1"]


LABELS = st.text("aAbö01 -.+", max_size=4)


@given(LABELS, st.lists(LABELS, min_size=60, max_size=60))
def test_narrowing_in_the_engine_never_drops_a_fit(typed, labels):
    narrowed = [label for label in labels if all(fragment in label.lower() for fragment in sure_fragments(typed))]
    assert best_fits(typed, [(label,) for label in narrowed]) == best_fits(typed, [(label,) for label in labels])
