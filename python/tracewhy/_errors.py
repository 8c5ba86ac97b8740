"""The exceptions."""

BAD_INPUT = 2


class Error(Exception):
    """Why there is no result. `hint` is the next step."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


class InputError(Error, ValueError):
    """The input or an argument is at fault. The command exits with 2."""


class RunError(Error, RuntimeError):
    """The environment or tracewhy failed. The command exits with 3."""


def of_status(status: int, message: str, hint: str | None) -> Error:
    return (InputError if status == BAD_INPUT else RunError)(message, hint)
