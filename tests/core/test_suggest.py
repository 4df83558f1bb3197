import pytest

from plantgate.core.suggest import near_names

TURBINES = ["TURBINE-01", "TURBINE-02", "TURBINE-04", "TURBINE-14", "GW-7"]


@pytest.mark.parametrize(
    ("typed", "near"),
    [
        ("TURBNE-04", ["TURBINE-04"]),
        ("turbine-04", ["TURBINE-04"]),
        ("TURBINE-24", ["TURBINE-02", "TURBINE-04", "TURBINE-14"]),
        ("boiler", []),
    ],
)
def test_a_clear_best_is_named_alone(typed, near):
    assert near_names(typed, TURBINES) == near


def test_a_name_that_is_known_twice_is_suggested_once():
    assert near_names("find_asets", ["find_assets", "find_assets"]) == ["find_assets"]
