import pytest

from plantgate.tools.compatibility import changes


def tool(inputs=None, outputs=None, needs=(), promises=(), **more):
    return {
        "name": "t",
        "title": "T",
        "description": "d",
        "annotations": {"readOnlyHint": True},
        "inputSchema": {"properties": inputs or {}, "required": list(needs)},
        "outputSchema": {"properties": outputs or {}, "required": list(promises)},
    } | more


TEXT = {"a": {"type": "string"}}


def rows_of(properties):
    return {"rows": {"type": "array", "items": {"properties": properties}}}


# Going from the first to the second is harmless, and going back is breaking.
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([], [tool()]),
        ([tool()], [tool(TEXT)]),
        ([tool(TEXT, needs="a")], [tool(TEXT)]),
        ([tool({"a": {"type": "integer"}})], [tool({"a": {"type": "number"}})]),
        ([tool({"a": {"maximum": 5}})], [tool({"a": {"maximum": 9}})]),
        ([tool({"a": {"minLength": 5}})], [tool({"a": {}})]),
        ([tool({"a": {"enum": [1]}})], [tool({"a": {"enum": [1, 2]}})]),
        ([tool({"a": {}})], [tool({"a": {"default": 1}})]),
        ([tool()], [tool(outputs=TEXT, promises="a")]),
        ([tool(outputs=TEXT)], [tool(outputs=TEXT, promises="a")]),
        ([tool(outputs={"a": {"enum": [1, 2]}})], [tool(outputs={"a": {"enum": [1]}})]),
        ([tool(outputs={"a": {"type": ["string", "null"]}})], [tool(outputs=TEXT)]),
        ([tool(outputs={"a": {"anyOf": [{"type": "string"}, {"type": "null"}]}})], [tool(outputs=TEXT)]),
        ([tool(outputs=TEXT)], [tool(outputSchema={"properties": TEXT, "anyOf": [{"required": ["a"]}, {}]})]),
        ([tool(outputs=rows_of({}))], [tool(outputs=rows_of(TEXT))]),
    ],
)
def test_direction_decides(before, after):
    assert {change.breaking for change in changes(before, after)} == {False}
    assert {change.breaking for change in changes(after, before)} == {True}


def test_a_new_required_argument_breaks():
    assert list(changes([tool()], [tool(TEXT, needs="a")])) == [("t input.a", "new and required", True)]


def test_a_read_that_becomes_an_action_breaks():
    assert [change.breaking for change in changes([tool()], [tool(annotations={"readOnlyHint": False})])] == [True]


def test_wording_is_harmless():
    assert list(changes([tool()], [tool(description="new")])) == [("t", "the description changed", False)]
