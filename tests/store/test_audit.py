import subprocess
import sys
from pathlib import Path

import pytest

from plantgate.core.errors import GateError
from plantgate.store.audit import AuditTrail, read_records, recent_records

WRITER = """
import sys
from pathlib import Path
from plantgate.store.audit import AuditTrail
trail = AuditTrail(Path(sys.argv[1]), rotate_at=20_000, look_every=0)
for number in range(2000):
    trail.write({"caller": sys.argv[2], "number": number})
"""

VERSION_1 = (
    b'{"v":1,"time":"2027-01-02T18:00:00.000001+00:00","caller":"key:bot","role":null,"tool":"find_assets",'
    b'"outcome":"ok","duration_ms":1.5,"rows":3,"transport":"http","protocol_version":"2026-07-28","sql":["ab12"]}\n'
)


@pytest.fixture
def trail(tmp_path):
    trail = AuditTrail(tmp_path / "state" / "audit.jsonl", look_every=0)
    yield trail
    trail.close()


def test_version_1_opens_and_is_appended_to(trail):
    trail.path.parent.mkdir()
    trail.path.write_bytes(VERSION_1)
    trail.write({"tool": "new"})
    assert [(record["v"], record["tool"]) for record in read_records(trail.path)] == [(1, "find_assets"), (1, "new")]


def test_a_record_of_a_later_format_is_refused_and_not_misread(tmp_path):
    path = tmp_path / "audit.jsonl"
    path.write_bytes(VERSION_1 + b'{"v":2,"at":1798761600}\n')
    for records in (read_records(path), recent_records(path, 1000)):
        with pytest.raises(GateError, match="format 2, and this version of Plantgate reads 1"):
            list(records)


def test_processes_that_rotate_together_lose_nothing(tmp_path):
    path = tmp_path / "audit.jsonl"
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, str(path), name]) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    damaged = []
    written = sorted((record["caller"], record["number"]) for record in read_records(path, damaged))
    assert written == [(name, number) for name in "abc" for number in range(2000)]
    assert not damaged
    assert len(list(tmp_path.iterdir())) > 5


@pytest.mark.parametrize("reopened", [True, False])
def test_a_torn_line_costs_no_other_record(trail, reopened):
    trail.write({"number": 1})
    with trail.path.open("ab") as file:
        file.write(b'{"v":1,"time":"2027-')
    if reopened:
        trail.close()
    trail.write({"number": 2})
    damaged = []
    assert [record["number"] for record in read_records(trail.path, damaged)] == [1, 2]
    assert damaged == ["audit.jsonl:2"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot remove an open file")
def test_a_removed_file_is_started_again(trail):
    trail.write({"number": 1})
    trail.path.unlink()
    trail.write({"number": 2})
    assert [record["number"] for record in read_records(trail.path)] == [2]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_a_clear_error():
    with pytest.raises(GateError, match="No space left"):
        AuditTrail(Path("/dev/full")).write({})


def test_recent_records_reach_back_into_rotated_files(tmp_path):
    trail = AuditTrail(tmp_path / "audit.jsonl", rotate_at=300, look_every=0)
    for number in range(50):
        trail.write({"number": number})
    trail.close()
    numbers = [record["number"] for record in recent_records(trail.path, 1000)]
    assert numbers == list(range(49, 49 - len(numbers), -1))
    assert 10 < len(numbers) < 20
