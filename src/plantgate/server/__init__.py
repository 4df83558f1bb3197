"""MCP on stdio and HTTP, sign-in, and the web page."""
