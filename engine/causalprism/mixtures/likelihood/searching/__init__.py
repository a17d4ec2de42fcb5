"""The one search for the targets of greatest merit."""
