import pytest

from plantgate.plant.units import conversion


@pytest.mark.parametrize(
    ("value", "unit", "expected", "into"),
    [
        (185, "°F", 85, "degC"),
        (32, "deg F", 0, "℃"),
        (0, "C", 273.15, "K"),
        (-40, "celsius", -40, "FAHRENHEIT"),
        (250, "kPa", 2.5, "Bar"),
        (1, "in/s", 25.4, "mm/s"),
        (36, "m³/h", 10, "l/s"),
        (1, "mil", 25.4, "µm"),
        (1, "MW", 1e9, "mW"),
        (7, "widgets", 7, "widgets"),
        (7, None, 7, "bar"),
    ],
)
def test_known_units_convert_with_no_rounding_error(value, unit, expected, into):
    assert conversion(unit, into)(value) == expected


@pytest.mark.parametrize(
    ("unit", "into"), [("bar", "degC"), ("barg", "bara"), ("psig", "psi"), ("mw", "kW"), ("a", "b")]
)
def test_what_is_unknown_or_ambiguous_does_not_convert(unit, into):
    assert conversion(unit, into) is None
