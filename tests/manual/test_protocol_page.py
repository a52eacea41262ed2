"""The worked examples of the protocol's specification, read by the real client."""

import re

from compatibility.surface import ROOT
from tickroom.wire.binary import sint, uint
from tickroom.wire.replica import Replica

PAGE = (ROOT / "docs/internals/protocol.md").read_text("utf-8")


def test_the_numbers_have_the_bytes_that_the_page_gives():
    assert f"300 is the `uint` `{uint(300).hex(' ').upper()}`" in PAGE
    assert f"\N{MINUS SIGN}3 is the `sint` `{sint(-3).hex(' ').upper()}`" in PAGE


def test_the_frame_says_what_the_page_says():
    score = {"name": "score", "type": {"t": "int"}, "visible": "all", "predicted": False, "grid": None}
    schema = {"room": {"name": "Table", "fields": []}, "entities": [{"name": "Coin", "fields": [score]}], "events": {}}
    replica = Replica(schema, generation=1, version=2)
    room_fields, first_class = uint(2 * 5 + 1), uint(2 * 6 + 1)
    replica.apply(b"\x81" + uint(0) + room_fields + uint(5) + first_class + sint(0))

    replica.apply(bytes.fromhex("".join(re.findall(r"^    ([0-9A-F]{2})    ", PAGE, re.M))))

    assert (replica.tick, replica.snapshot().entity(5).score) == (2, 7)
