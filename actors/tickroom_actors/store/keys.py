"""Where everything lives in Redis. Keys that one script touches share the hash tag in braces.

No script touches two tags. A room's id is TAG followed by REST. Some keys are named in the modules that use them.

Rooms
    tr:room:{TAG}:REST      the record: owner, lease, journal's head, checkpoint, build, public view, kept saves
      :journal, :outbox     steps since the checkpoint; hand-backs and results to deliver
      :diverged, :replay    a journal that diverged; one kept for `replay_days`, listed in tr:replays[:GAME]
    tr:alias:{TAG}          the room that has a name or a code
Accounts
    tr:home:GAME:ACCOUNT    a character, its lease and its holder
    tr:seats:{ACCOUNT}      the rooms in which an account holds a seat
    tr:results:{GAME}       the results stream; under it, its last sequence and the number of each room's last result
    tr:standing:{GAME}:*    ratings, profiles and leaderboards
    tr:queues:{GAME}:*      tickets, and the matches being made
Builds
    tr:games                each game's current build
    tr:build:ID, tr:file:*  manifests; files, in parts of 1 MiB. tr:asset:SHA256 marks a file as public
    tr:releases:GAME        earlier builds. tr:withdrawn[:to] has those that were rolled back, and to which
    tr:deploy:{GAME}        the last deploy's progress. Its :lock, tr:pin:* and tr:collecting keep such work apart
Operators and backends
    tr:closed, tr:bans:GAME, tr:audit:TRAIL
    tr:services:GAME        services, with their secrets
    tr:{errands}:*          calls, transfers and pushes of results that are under way
    tr:watch:*, tr:{watch}:*  logs, samples, metrics and errors
    tr:archive:*            an import that is under way; an export's request to hold writes
The cluster
    tr:warden, tr:nodes, tr:draining  the leading warden's lease; the nodes; those that are draining
    tr:gateway:*            the readiness check's write; the signing secret of gateways that were given none
    tr:wait:*               the write behind which a wait for replicas is made
Hints, which may be lost
    tr:{index}:*, tr:promised:POOL  lists, quick-play pools and what is due. `index.rebuild` restores them
    tr:{hosts}:*            hosts, spares, demand and when a gateway was last heard. Heartbeats restore them
    tr:ticket:*, tr:rate:*, tr:bookmark:*, tr:forward:*  used tickets; rate limits; where a join or a portal led
"""

from __future__ import annotations

import base64
import hashlib
import re
from random import Random

ROOM_ID = re.compile(r"[a-z2-7]{22}")
ROOM_PATTERN = "tr:room:{*}:" + "?" * 8

INDEX = ["tr:{index}:versions", "tr:{index}:entries", "tr:{index}:due"]
HOSTS = ["tr:{hosts}:info", "tr:{hosts}:seen", "tr:{hosts}:spares", "tr:{hosts}:demand", "tr:{hosts}:pulse"]
GAMES = "tr:games"
FORMAT = "tr:format"  # absent in format 1

_TAG_LENGTH = 14


def new_room_id(random: Random, alias: str | None) -> str:
    """An id is never used twice. Rooms that take turns at one name or code share its first part, the hash tag."""
    tag = alias_tag(alias) if alias else _letters(random.randbytes(10), _TAG_LENGTH)
    return tag + _letters(random.randbytes(5), 8)


def alias_tag(alias: str) -> str:
    return _letters(hashlib.sha256(alias.encode("utf-8", "surrogatepass")).digest(), _TAG_LENGTH)


def alias(tag: str) -> str:
    return f"tr:alias:{{{tag}}}"


def room(room_id: str) -> list[str]:
    """The keys of every room script: record, journal, outbox, alias, and the journal kept from a divergence."""
    tag = room_id[:_TAG_LENGTH]
    record = f"tr:room:{{{tag}}}:{room_id[_TAG_LENGTH:]}"
    return [record, f"{record}:journal", f"{record}:outbox", alias(tag), f"{record}:diverged"]


def room_of(record_key: bytes) -> str:
    return record_key.decode().removeprefix("tr:room:{").replace("}:", "")


def opening(pool: str) -> str:
    return f"tr:promised:{pool}"


def home(game: str, account: str) -> str:
    return f"tr:home:{game}:{account}"


def results(game: str) -> str:
    return f"tr:results:{{{game}}}"


def is_results(key: bytes) -> bool:
    return key.startswith(b"tr:results:{") and key.endswith(b"}")


def last_result(game: str, room_id: str) -> str:
    return f"{results(game)}:last:{room_id}"


def last_addition(game: str, room_id: str) -> str:
    """The number of the room's last score or change to a profile."""
    return f"{results(game)}:added:{room_id}"


def manifest(build: str) -> str:
    return f"tr:build:{build}"


def file_part(sha256: str, part: int) -> str:
    return f"tr:file:{sha256}:{part}"


def _letters(data: bytes, length: int) -> str:
    return base64.b32encode(data).decode().lower()[:length]
