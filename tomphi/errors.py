"""The two failures that the command line reports without a traceback."""


class InputError(ValueError):
    """A file, setting or argument is wrong. The message names the place and the cause."""


class RunError(RuntimeError):
    """The input is fine but the work could not be done, for a reason that the message gives."""
