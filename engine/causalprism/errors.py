"""The ways in which a call ends without a result."""


class InputError(ValueError):
    """A refusal of the user's input. The message names the cause."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the solve that called it."""
