"""Live values from an MQTT broker, and commands to it."""
