"""The units that convert into each other. A spelling that is not listed converts only into itself."""

from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from unicodedata import normalize

_PSI = "6894.757293168361"
_GALLON = Fraction("3.785411784")

# Each unit's spellings, and its size in the quantity's base unit. Case matters: mW is not MW.
_SIZES: dict[str, dict[str, str | Fraction]] = {
    "temperature": {"degC °C C Celsius": "1", "degF °F F Fahrenheit": "5/9", "K Kelvin": "1"},
    # Gauge and absolute pressures differ by the weather, so neither converts into the other.
    "pressure": {"Pa": "1", "hPa mbar": "100", "kPa": "1e3", "MPa": "1e6", "bar": "1e5", "psi": _PSI, "atm": "101325"},
    "gauge pressure": {"barg bar(g)": "1e5", "psig": _PSI, "kPag kPa(g)": "1e3"},
    "absolute pressure": {"bara bar(a)": "1e5", "psia": _PSI, "kPaa kPa(a)": "1e3"},
    "length": {"um μm": "1e-6", "mil mils": "254e-7", "mm": "1e-3", "cm": "1e-2", "m": "1", "km": "1e3",
               "in inch": "0.0254", "ft": "0.3048"},
    "speed": {"mm/s": "1e-3", "in/s ips": "0.0254", "m/s": "1", "km/h kph": "5/18", "mph": "0.44704",
              "kn knots": "463/900"},
    "flow": {"l/s L/s": "1", "l/min L/min lpm": "1/60", "l/h L/h": "1/3600", "m3/h m3/hr": "5/18", "m3/s": "1e3",
             "gpm": _GALLON / 60},
    "mass flow": {"kg/s": "3600", "kg/h": "1", "t/h": "1e3", "lb/h": "0.45359237"},
    "volume": {"ml mL": "1e-3", "l L": "1", "m3": "1e3"},
    "mass": {"kg": "1", "t tonne": "1e3", "lb lbs": "0.45359237"},
    "power": {"mW": "1e-3", "W": "1", "kW": "1e3", "MW": "1e6", "GW": "1e9"},
    "energy": {"J": "1", "kJ": "1e3", "MJ": "1e6", "GJ": "1e9", "Wh": "3600", "kWh": "36e5", "MWh": "36e8"},
    "voltage": {"mV": "1e-3", "V": "1", "kV": "1e3"},
    "current": {"mA": "1e-3", "A": "1", "kA": "1e3"},
    "frequency": {"Hz": "1", "kHz": "1e3"},
    "rotation": {"rpm r/min 1/min": "1", "rps": "60"},
    "duration": {"ms": "1e-3", "s sec": "1", "min": "60", "h hr": "3600"},
    "share": {"% percent pct": "1e4", "ppm": "1", "ppb": "1e-3"},
}  # fmt: skip
_ZEROS = {"degF": Fraction(-160, 9), "K": Fraction("-273.15")}

_UNITS = {
    spelling: (quantity, Fraction(size), _ZEROS.get(spellings.split()[0], Fraction(0)))
    for quantity, sizes in _SIZES.items()
    for spellings, size in sizes.items()
    for spelling in spellings.split()
}
_IN_ANY_CASE = {name.lower(): unit for name, unit in _UNITS.items() if name[0] not in "mM" and len(name) > 1}


@dataclass(frozen=True, slots=True)
class Conversion:
    scale: float = 1.0
    offset: float = 0.0

    def __call__(self, value: float) -> float:
        """Rounds past the arithmetic's own error, so that 185 degF is 85 degC and not a hair above."""
        return value if self == SAME else float(f"{round(value * self.scale + self.offset, 12):.14g}")


SAME = Conversion()


@lru_cache(maxsize=1024)
def conversion(unit: str | None, into: str | None) -> Conversion | None:
    """None if there is none. A number that names no unit is taken to be in the other's."""
    if unit is None or into is None or _tidied(unit) == _tidied(into):
        return SAME
    first, second = (_UNITS.get(name) or _IN_ANY_CASE.get(name.lower()) for name in map(_tidied, (unit, into)))
    if not first or not second or first[0] != second[0]:
        return None
    return Conversion(float(first[1] / second[1]), float((first[2] - second[2]) / second[1]))


def _tidied(unit: str) -> str:
    return "".join(normalize("NFKC", unit.replace("º", "°")).split()).replace("^", "")
