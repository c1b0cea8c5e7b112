"""From bytes to text."""

from charset_normalizer import from_bytes

from kit.errors import InputError

_USUAL = ["utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be", "cp1252"]


class EncodingError(InputError):
    """Bytes that are no text in any usual encoding."""


def decode(data: bytes) -> tuple[str, str]:
    """The text without its byte-order mark, and Python's name for its encoding.

    >>> decode("id,name\\n1,José".encode("cp1252"))
    ('id,name\\n1,José', 'cp1252')
    """
    # A table is messier than prose, and may look as much like Windows-1252 as like UTF-8.
    matches = from_bytes(data, cp_isolation=_USUAL, threshold=2, preemptive_behaviour=False)
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None:
        raise EncodingError("it is not text in UTF-8, UTF-16 or Windows-1252.")
    return str(match).removeprefix("\ufeff"), match.encoding
