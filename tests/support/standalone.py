"""Runs a check or a benchmark through pytest, whose fixtures start each engine's server."""

import pytest


def run_tests(tests, given, *flags):
    """`given` is the value of the fixture of that name. A skip counts as a failure."""

    class Plugin:
        @pytest.fixture(name="given")
        def _given(self):
            return given

        def pytest_sessionfinish(self, session):
            if "skipped" in session.config.pluginmanager.get_plugin("terminalreporter").stats:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    quiet = ["-q", "--show-capture=no", "-W", "ignore::pytest.PytestAssertRewriteWarning"]
    return pytest.main([*quiet, *flags, "-p", "tests.conftest", *tests], plugins=[Plugin()])
