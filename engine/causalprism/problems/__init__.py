"""What the Workbench edits and saves."""
