"""The "Your data" tab: from a graph and tables to targets, a report and a script."""
