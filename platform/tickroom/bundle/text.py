"""Text files as editors save them."""

import codecs

from tickroom.errors import BuildError


def decode_text(data: bytes, file: str) -> str:
    """Takes UTF-8, with or without a BOM, and the UTF-16 that Windows writes. Every line ends in a plain newline."""
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BuildError("This is not UTF-8 text. Save the file as UTF-8.", file, line) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
