"""The text of a file that a person may have saved."""

import math

from .errors import UserError


def decoded(content: bytes, name: object) -> str:
    """UTF-8, UTF-16 or Windows-1252, without its byte-order mark."""
    from charset_normalizer import from_bytes

    # Its guesses from how the text looks are turned off: they take "σ" in UTF-8 for "Ïƒ".
    match = from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in str(match):
        raise UserError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252: save it as UTF-8.")
    return str(match)
