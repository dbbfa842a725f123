"""Exceptions with a stable `code` for programs and a `message` for users."""


class ScumbleError(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code, self.message = code, message

    def __str__(self) -> str:
        return self.message


class InputError(ScumbleError, ValueError):
    """The user's input is invalid."""


class Cancelled(ScumbleError):
    """The operation was cancelled on request."""

    def __init__(self, code: str = "cancelled", message: str = "The work was cancelled.") -> None:
        super().__init__(code, message)
