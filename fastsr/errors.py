"""The one exception that a user's mistake raises."""


class FastsrError(ValueError):
    """A mistake in a file or an option. The message names the file, the cause and the cure."""
