import random

import pytest

from plantgate.core.errors import GateError
from tests.support.compilers import compiler_of
from tests.support.fuzzing import SEEDS, mutant


@pytest.mark.parametrize("dialect", SEEDS)
def test_a_mangled_query_is_accepted_or_gets_an_error_with_a_hint(dialect):
    compiler = compiler_of(dialect, tables={"db.assets": {"where": "site = :site"}, "db.readings": {}})
    chance = random.Random(0)
    for _ in range(200):
        try:
            assert compiler.callers(mutant(chance, dialect), may_explain=False, rows=200).template.pieces
        except GateError as error:
            assert error.hint
