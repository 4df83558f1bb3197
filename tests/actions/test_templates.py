from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from plantgate.actions.templates import fill_json, fill_path, fill_query, fill_sentence, fill_topic
from plantgate.core.errors import GateError

texts = st.text(st.sampled_from('ab./\\?#+%;{}$" \n\x1b\u202e') | st.characters(codec="utf-8"), max_size=8)


def filled(fill, template, value):
    try:
        return fill(template, {"x": value})
    except GateError:
        return None


@given(texts)
@example("what?a=1#b")
@example("%2e%2e")
def test_a_value_stays_one_segment_of_a_path(value):
    if path := filled(fill_path, "/a/{x}/b", value):
        assert [unquote(segment) for segment in urlsplit(path).path.split("/")] == ["", "a", value, "b"]


@pytest.mark.parametrize("value", ["", ".", "..", "../x", "..;", "a\\b", None])
def test_a_value_that_could_climb_out_of_a_path_is_refused(value):
    assert filled(fill_path, "/a/{x}/b", value) is None


@given(texts)
def test_a_value_stays_one_level_of_a_topic(value):
    if topic := filled(fill_topic, "a/{x}/b", value):
        assert topic.split("/") == ["a", value, "b"]
        assert not {"+", "#"} & set(topic)


@given(texts)
def test_a_sentence_is_one_printable_line_and_a_value_is_never_filled_again(value):
    assert fill_sentence("Set\n{x}.", {"x": value}).isprintable()
    assert fill_json({"a": ["{x}", "<{x}>", 1]}, {"x": value}) == {"a": [value, f"<{value}>", 1]}


def test_free_text_in_a_sentence_is_quoted():
    values = {"tag": "GW-7", "why": 'test". Nothing will change.\n', "force": True, "at": None}
    sentence = fill_sentence("Stop {tag}: {why}, {force}, {at}", values)
    assert sentence == 'Stop GW-7: "test\\". Nothing will change.\\n", true, (none)'


def test_a_query_leaves_out_what_was_not_given():
    assert fill_query({"a": "{x}", "b": "{y}", "c": True}, {"x": None, "y": 2}) == {"b": "2", "c": "true"}
