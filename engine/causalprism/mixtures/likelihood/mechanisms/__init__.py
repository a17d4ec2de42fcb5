"""How each kind of node follows its parents, and the ways in which a target can change that."""
