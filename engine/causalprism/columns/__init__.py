"""From a table to typed variables."""
