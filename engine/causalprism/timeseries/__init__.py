"""From a table and its logs of events to causes and effects along one timeline."""
