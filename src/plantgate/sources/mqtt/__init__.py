"""Live values from an MQTT broker, and commands to it."""

from plantgate.sources.mqtt.source import MqttSource

__all__ = ["MqttSource"]
