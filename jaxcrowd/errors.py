"""The error and the warning that users are meant to see."""


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy; commands exit with status 2."""


class CrowdWarning(UserWarning):
    """Something about the data or a run that the user should know."""
