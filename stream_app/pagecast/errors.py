"""The exceptions that users are meant to see."""


class PagecastError(Exception):
    """Something the user can mend. The message is one line: the cause, then what to do."""


class Unavailable(PagecastError):
    """It may work later. Whether a write took place is not known."""
