"""pytest loads this by itself once the package is installed."""

from collections.abc import Iterator

import pytest  # type: ignore[import]

from .testing import Daemon


@pytest.fixture  # type: ignore[misc]
def delayqd(monkeypatch: pytest.MonkeyPatch) -> Iterator[Daemon]:
    """A daemon with a test clock. Clients that the test makes find it through DELAYQ_SERVER."""
    with Daemon() as daemon:
        monkeypatch.setenv("DELAYQ_SERVER", daemon.address)
        yield daemon
