"""From bytes to a table or a network, and back."""
