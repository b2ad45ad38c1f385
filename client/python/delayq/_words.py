"""Turns a caller's values into words of a command, and refuses any that would not stay one."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta, timezone
from functools import cache

from .options import PAYLOAD_BYTES_MAX, REASON_BYTES_MAX, When

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MICROSECOND, _SECOND = timedelta(microseconds=1), timedelta(seconds=1)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_NAME = re.compile("[^\x00-\x20\x7f-\x9f\ud800-\udfff]+")
_PLAIN_TIME = re.compile(r"[\w:.+@-]+")


def name(what: str, value: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} is text, and {value!r} is not")
    if not _NAME.fullmatch(value):
        raise ValueError(f"{what} is one word with no control character, and {value!r} is not")
    return value


def queue(value: str) -> str:
    return name("a queue name", value)


def job(queue_name: str, id: str) -> str:
    return f"{queue(queue_name)} {name('an id', str(id) if isinstance(id, int) else id)}"


def quoted(what: str, text: str) -> str:
    if not text.isprintable() and _UNPRINTABLE.search(text):
        raise ValueError(f"{what} cannot hold a control character")
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def reason(text: str) -> str:
    """Any text at all, made fit to be the reason of a NACK."""
    return "reason=" + quoted("reason", _UNPRINTABLE.sub(" ", text[:REASON_BYTES_MAX]))


def when(value: When) -> str:
    if isinstance(value, timedelta):
        if value.days < 0:
            return "0s"
        return f"{value // _MICROSECOND}us" if value.microseconds else f"{value // _SECOND}s"
    if isinstance(value, datetime):
        if value.utcoffset() is None:
            raise ValueError(f"{value} has no time zone: give it one, as in tzinfo=timezone.utc")
        return f"@{max((value - EPOCH) // _MICROSECOND, 0)}us"
    if isinstance(value, str):
        return value if _PLAIN_TIME.fullmatch(value) else quoted("a time", value)
    raise TypeError(f"a time is a timedelta, a datetime or text such as '30m', not {value!r}")


def seconds(what: str, value: timedelta) -> float:
    if not isinstance(value, timedelta):
        raise TypeError(f"{what} is a timedelta, not {value!r}")
    if value <= timedelta():
        raise ValueError(f"{what} must be more than zero")
    return value.total_seconds()


@cache
def _key(keyword: str) -> str:
    if not keyword.isidentifier():
        raise TypeError(f"there is no option {keyword!r}")
    return keyword.rstrip("_").replace("_", "-")


def option(keyword: str, value: object) -> str:
    """None and an empty mapping give an empty value, which clears an option."""
    key = _key(keyword)
    if isinstance(value, str):
        return f"{key}={quoted(keyword, value)}"
    if isinstance(value, bool):
        return f"{key}={'yes' if value else 'no'}"
    if isinstance(value, int):
        return f"{key}={value:d}"
    if isinstance(value, (timedelta, datetime)):
        return f"{key}={when(value)}"
    if key == "headers" and (value is None or isinstance(value, Mapping)):
        return " ".join(_header(*each) for each in (value or {}).items()) or "header="
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        delays = (each if isinstance(each, str) else when(each) for each in value)
        return f"{key}=" + quoted(keyword, ",".join(delays))
    if value is None:
        return f"{key}="
    raise TypeError(f"{keyword} cannot be a {type(value).__name__}")


def _header(key: str, value: str) -> str:
    if ":" in key:
        raise ValueError(f"a header's name has no colon, and {key!r} does")
    return "header=" + quoted("a header", key + ": " + value)


def payload(value: object) -> bytes:
    """Bytes as they are, text as UTF-8, and anything else as JSON."""
    if isinstance(value, (bytes, bytearray, memoryview)):
        data = bytes(value)
    elif isinstance(value, str):
        data = value.encode()
    else:
        data = json.dumps(value, separators=(",", ":"), allow_nan=False).encode()
    if len(data) > PAYLOAD_BYTES_MAX:
        raise ValueError(f"no daemon takes a payload of {len(data)} bytes; the most is 4 MiB")
    return data
