"""The Workbench: edit a problem, and step through its recovery."""
