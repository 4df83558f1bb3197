from datetime import UTC

from hypothesis import given
from hypothesis import strategies as st

from plantgate.core.answer import Answer
from plantgate.core.capping import fit, fit_error
from plantgate.core.errors import Code, GateError
from plantgate.core.query import Rows
from plantgate.core.secrets import remember_secret
from plantgate.tools.table import table_answer


def capped(rows, limit=40_000):
    names = [f"column_{index}" for index in range(len(rows[0]))]
    return fit(table_answer("T", Rows(names, ["text"] * len(names), rows), cursor_after=str), limit, UTC)


def test_what_fits_is_left_alone():
    body = capped([("x" * 30_000,)]).body
    assert body["truncated"] is False
    assert body["rows"] == [["x" * 30_000]]


def test_one_huge_cell_does_not_cost_the_other_rows():
    body = capped([("x" * 20_000_000,), ("small",)]).body
    assert list(body)[:2] == ["truncated", "notice"]
    assert "text is cut" in body["notice"]
    assert body["rows"] == [["x" * 10_000 + "…"], ["small"]]


def test_a_very_wide_table_stays_square_and_says_so():
    body = capped([("v" * 100,) * 1000] * 3).body
    assert "columns stop after" in body["notice"]
    assert 100 < len(body["columns"]) == len(body["types"]) == len(body["rows"][0]) < 1000


def test_an_answer_with_no_items_is_shortened_too():
    reply = fit(Answer.whole("T", {"result": list(range(100_000))}), 2000, UTC)
    assert len(reply.json) <= 2000
    assert reply.body["truncated"] is True


def test_a_lone_surrogate_does_not_fail_the_answer():
    assert fit(Answer.whole("\ud800", {"name": "a\udcffb"}), 2000, UTC).body == {"name": "a?b"}


@given(
    widths=st.lists(st.integers(0, 3000), min_size=1, max_size=40),
    columns=st.integers(1, 60),
    letter=st.sampled_from('a"温\x01'),
    limit=st.integers(1000, 20_000),
)
def test_any_table_fits_and_its_cursor_resumes_after_the_last_row_shown(widths, columns, letter, limit):
    rows = [(index, *[letter * width] * (columns - 1)) for index, width in enumerate(widths)]
    reply = capped(rows, limit)
    body = reply.body
    assert len(reply.json) <= limit
    assert [row[0] for row in body["rows"]] == list(range(reply.rows))
    assert body.get("next_cursor") == (str(reply.rows) if reply.rows < len(rows) else None)
    assert body["truncated"] == (body["rows"] != [list(row) for row in rows])


def test_an_error_is_bounded_and_holds_no_secret():
    remember_secret("hunter2-marked")
    reply = fit_error(GateError(Code.QUERY_FAILED, "hunter2-marked " + "温" * 100_000, "\x01" * 100_000), 1000, UTC)
    assert len(reply.json) <= 1000
    assert reply.body["message"].startswith("*** 温")
