import pytest
from pydantic import ValidationError

from plantgate.config.plant import Live


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"asset": "A"}, "Give a `topic`"),
        ({"topic": "plant/{metric}"}, "Name the asset once"),
        ({"topic": "plant/{asset}", "asset": "A"}, "Name the asset once"),
        ({"topic": "plant/dev-{asset}"}, "stand alone"),
        ({"topic": "{site}/{asset}"}, "stand alone"),
        ({"topic": "#/{asset}"}, "only end a topic"),
        ({"topic": "{asset}/{asset}"}, "stand once"),
        ({"asset": "A", "metrics": {"pressure": "i=1"}, "units": {"presure": "bar"}}, "Did you mean pressure"),
    ],
)
def test_a_live_entry_must_say_whose_readings_it_carries(entry, message):
    with pytest.raises(ValidationError, match=message):
        Live(source="broker", **entry)
