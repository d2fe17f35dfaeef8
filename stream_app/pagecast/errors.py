"""The one exception that users are meant to see."""


class PagecastError(Exception):
    """Something the user can mend. The message is one line: the cause, then what to do."""
