"""The paper's algorithm: recover the mixture one node at a time, exactly or from rows."""
