"""The nine tools that come with the server."""
