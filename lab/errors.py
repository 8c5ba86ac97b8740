"""The errors that the command line reports without a traceback."""


class LabError(Exception):
    """The lab or its environment failed."""


class UsageError(LabError):
    """The options ask for something that cannot be recorded."""
