import pytest
from hypothesis import given
from hypothesis import strategies as st

from plantgate.config.parameters import Parameter
from plantgate.core.errors import GateError
from plantgate.tools.arguments import validate

PARAMETERS = {
    "count": Parameter(type="integer", minimum=1, maximum=20, default=1),
    "id": Parameter(type="integer", required=False),
    "ratio": Parameter(type="number", required=False),
    "chart": Parameter(type="boolean", default=False),
    "tag": Parameter(required=False, pattern="^[A-Z0-9]+$"),
    "shift": Parameter(required=False, enum=("early", "late")),
    "note": Parameter(required=False),
}


@pytest.mark.parametrize(
    ("name", "given", "value"),
    [
        ("count", "7", 7),
        ("count", 7.0, 7),
        ("count", None, 1),
        ("id", "9007199254740993", 9007199254740993),
        ("ratio", "1.5", 1.5),
        ("chart", "True", True),
        ("tag", 42, "42"),
        ("note", "two\nlines", "two\nlines"),
    ],
)
def test_values_are_taken_as_hosts_send_them(name, given, value):
    taken = validate(PARAMETERS, {name: given})[name]
    assert (taken, type(taken)) == (value, type(value))


@pytest.mark.parametrize(
    ("name", "given", "says"),
    [
        *[("count", bad, "an integer from 1 to 20") for bad in ("seven", 0, -1, 999999, 7.5, True, [7])],
        ("id", "1e300", "an integer"),
        ("ratio", "nan", "a number"),
        ("chart", "yes", "true or false"),
        ("tag", "A1\n", "matching"),
        ("shift", "night", "one of early, late"),
        ("note", "a\0b", "no NUL"),
        pytest.param("note", "x" * 100_001, "at most 100000 characters", id="long"),
        ("cuont", 1, "Did you mean count?"),
    ],
)
def test_an_error_names_the_field_and_what_it_takes(name, given, says):
    with pytest.raises(GateError) as error:
        validate(PARAMETERS, {name: given})
    assert error.value.code == "invalid_arguments"
    assert name in error.value.message
    assert says in f"{error.value.message} {error.value.hint}"


def test_a_missing_argument_is_named():
    with pytest.raises(GateError, match="asset_id is missing"):
        validate({"asset_id": Parameter(type="asset")}, {"asset_id": None})


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=3,
)


@given(st.dictionaries(st.sampled_from(list(PARAMETERS)), JSON, max_size=2))
def test_any_json_is_taken_or_refused(arguments):
    try:
        values = validate(PARAMETERS, arguments)
    except GateError as error:
        assert error.code == "invalid_arguments"
    else:
        assert validate(PARAMETERS, values) == values
