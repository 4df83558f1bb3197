"""Live values read from an OPC UA server."""

from plantgate.sources.opcua.source import OpcUaSource

__all__ = ["OpcUaSource"]
