"""The two ways in which a job fails, and the exit codes."""

INCONCLUSIVE = 4
INTERRUPTED, BROKEN_PIPE = 130, 141  # as a shell gives them


class WringerxError(Exception):
    """A failure that is shown as one message, never as a traceback."""

    exit_code: int

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


class InputError(WringerxError):
    """A file, a name or an option that the user gave is wrong."""

    exit_code = 2


class TargetError(WringerxError):
    """The target, the probe or the simulator could not do the job."""

    exit_code = 3
