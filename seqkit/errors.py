"""The one exception for mistakes that a user can put right."""


class InputError(ValueError):
    """A file, flag or model that cannot be used. The message names the place and the remedy."""
