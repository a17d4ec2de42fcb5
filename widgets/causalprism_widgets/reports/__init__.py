"""One-file HTML reports of results."""
