import pytest

import plantgate
from plantgate import GateError, Plantgate, UnknownToolError

pytestmark = pytest.mark.anyio


def test_every_exported_name_exists():
    assert [getattr(plantgate, name) is not None for name in plantgate.__all__] == [True] * 10


async def test_one_open_gate_serves_several_callers(demo):
    async with Plantgate(demo / "plantgate.yaml") as gate:
        customer = gate.as_caller("portal", role="customer", claims={"tenant": "borealis"})
        with pytest.raises(GateError) as error:
            await customer.call("query_asset_database", asset_id="TURBINE-04")
        assert error.value.code == "not_found"
        assert "TURBINE-04" not in error.value.hint
        assert (await gate.call("query_asset_database", asset_id="TURBINE-04"))["asset"]["id"] == "TURBINE-04"
        assert len(customer.tools()) == 9 < len(gate.tools())


async def test_a_user_with_no_role_does_not_get_the_local_one(demo):
    async with Plantgate(demo / "plantgate.yaml") as gate:
        with pytest.raises(UnknownToolError):
            await gate.as_caller("stranger").call("find_assets")
