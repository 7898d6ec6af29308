"""What is raised when there is no answer. A denial is an answer, and never one of these."""


class SaysoError(Exception):
    """`code` is stable, unlike the message. `index` is the place of the offending check or event."""

    def __init__(self, code: str, message: str, status: int | None = None, index: int | None = None) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.status = status
        self.index = index

    def __str__(self) -> str:
        return self.message


class RefusedError(SaysoError):
    """The call's input, key or options are at fault. It changed nothing, and would fail again."""

    @property
    def is_about_input(self) -> bool:
        return self.code in ("invalid_request", "too_large")


class UnavailableError(SaysoError):
    """No answer could be had or trusted. Trying again may help. A write may or may not have happened."""


class SignInRequiredError(Exception):
    """Nothing more can be done in the user's name until they sign in again."""
