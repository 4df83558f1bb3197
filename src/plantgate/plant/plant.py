"""What the plant's tools share under one config."""

from plantgate.plant.assets import Assets
from plantgate.plant.telemetry import Stores
from plantgate.reading.reader import Databases


class Plant:
    def __init__(self, databases: Databases) -> None:
        self.assets = Assets(databases)
        self.stores = Stores(databases.config)
