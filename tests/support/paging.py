"""Following cursors, as a model would."""


async def pages(gate, tool, **arguments):
    found = [await gate.ask(tool, **arguments)]
    while cursor := found[-1].get("next_cursor"):
        assert len(found) < 1000, "The pages never end."
        found.append(await gate.ask(tool, **arguments | {"cursor": cursor}))
    assert "error" not in found[-1], found[-1]
    return found


def records(*tables):
    assert all("rows" in table for table in tables), tables
    return [dict(zip(table["columns"], row, strict=True)) for table in tables for row in table["rows"]]


def first_column(*tables):
    return [next(iter(record.values())) for record in records(*tables)]


def events(*timelines):
    return [event for timeline in timelines for event in timeline["events"]]
