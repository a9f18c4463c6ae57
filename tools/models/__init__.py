"""Real models for tests and benchmarks, fetched or exported by name into a cache."""

import os

# Read by each library when it is first imported, so they are set before any of them is.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
