"""The impacts of events in a series: `adjusted` is the default method, and `paper` the paper's."""
