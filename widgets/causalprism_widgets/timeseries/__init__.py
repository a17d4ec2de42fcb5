"""The Time series tab."""
