"""One module for each file format of networks and graphs."""
