"""What servers and boards do to an engine, and a benchmark of one shape does not."""
