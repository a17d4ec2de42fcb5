"""The public functions that join reading to solving."""
