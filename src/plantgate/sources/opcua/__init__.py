"""Live values read from an OPC UA server."""
