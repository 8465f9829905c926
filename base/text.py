"""Text as people save and type it."""

import math
import re
import unicodedata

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


def one_line(value: object) -> str:
    text = re.sub(r"[\x00-\x1f\x7f\ufeff]", " ", unicodedata.normalize("NFC", str(value)))
    return " ".join(text.split())


def folded(text: object) -> str:
    return unicodedata.normalize("NFKC", one_line(text)).casefold()


def name_key(name: object) -> str:
    """What identifies a column: "Target X", "targetX" and "target_x" are one."""
    return re.sub(r"^#|[ _-]", "", folded(name))
