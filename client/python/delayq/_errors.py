"""What a call raises, and what a handler raises to choose its job's fate."""

from collections.abc import Sequence

from . import _words
from .options import Duration, When


class DelayqError(Exception):
    """A call failed. The subclass tells whether it may have changed anything."""

    results: Sequence[object] = ()
    """After a batch, whose first error this is: the result or the error of each command."""


class RefusedError(DelayqError):
    """The daemon answered with an error, and nothing has changed."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code

    def __str__(self) -> str:
        return ": ".join(self.args)


class NotSentError(DelayqError):
    """The command never left this process, so it is safe to repeat."""


class OutcomeUnknownError(DelayqError):
    """The command was sent, and may or may not have taken effect."""


class RetryAfter(Exception):
    """Fail this attempt, and try again at this time in place of the queue's backoff."""

    def __init__(self, when: When, reason: object = "") -> None:
        super().__init__(when, reason)
        self.word, self.reason = _words.when(when), reason


class Snooze(Exception):
    """Have the job come back after a delay, at no cost in attempts."""

    def __init__(self, delay: Duration) -> None:
        super().__init__(delay)
        self.word = f"delay={_words.when(delay)}"


class GiveUp(Exception):
    """Try no more: the job is kept as dead."""

    def __init__(self, reason: object = "") -> None:
        super().__init__(reason)
        self.word, self.reason = "dead", reason
