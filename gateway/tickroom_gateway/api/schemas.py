"""The API's shapes in JSON Schema. The same objects validate requests and fill /openapi.json."""

from __future__ import annotations

from typing import Any

from tickroom.rules.limits import MAX_ROOM_NAME, NAME_PATTERN

Schema = dict[str, Any]

MAX_PAGE = 500


def record(required: Schema, optional: Schema | None = None) -> Schema:
    """A reply. It may gain keys in later versions."""
    return {"type": "object", "required": list(required), "properties": required | (optional or {})}


def request(required: Schema, optional: Schema | None = None) -> Schema:
    """A body. A misspelt key is refused, and null stands for an optional key that is absent."""
    nullable = {name: or_null(schema) for name, schema in (optional or {}).items()}
    return record(required, nullable) | {"additionalProperties": False}


def or_null(schema: Schema) -> Schema:
    return schema | {"type": [schema["type"], "null"]}


def array(of: Schema) -> Schema:
    return {"type": "array", "items": of}


def about(schema: Schema, description: str) -> Schema:
    return schema | {"description": description}


def text(longest: int) -> Schema:
    return {"type": "string", "minLength": 1, "maxLength": longest}


TEXT: Schema = {"type": "string"}
INTEGER: Schema = {"type": "integer"}
BOOLEAN: Schema = {"type": "boolean"}
OBJECT: Schema = {"type": "object"}

NAME: Schema = {"type": "string", "pattern": f"^{NAME_PATTERN.pattern}$"}
ID: Schema = {"type": "string", "pattern": "^[A-Za-z0-9_-]{1,64}$"}
TOKEN = text(2048)
ROOM_NAME = about(text(MAX_ROOM_NAME), "A room's name within its game: any Unicode text, compared in NFC.")
KIND = about(NAME, "The room kind. By default the game's first, or that of the room asked for.")

PATH_PARAMETERS: Schema = {"game": NAME, "room": ID, "build": ID, "path": text(1024)}
PATH_PARAMETERS |= {"account": ID, "service": NAME, "node": text(253)}
PATH_PARAMETERS |= {"board": NAME, "ticket": ID}
PATH_PARAMETERS |= {"hash": {"type": "string", "pattern": "^[0-9a-f]{64}$"}}
PAGING: Schema = {
    "cursor": about({"type": "string", "maxLength": 256}, "From the page before."),
    "limit": {"type": "integer", "minimum": 1, "maximum": MAX_PAGE, "default": 100},
}

ERROR = record({"error": record({"code": TEXT, "message": TEXT})})
STATUS = record({"status": TEXT})
GUEST = record({"account": ID, "token": TEXT})
ACCOUNT = record({"account": ID, "guest": BOOLEAN})

JOIN = request(
    {},
    {
        "room": ROOM_NAME,
        "id": about(ID, "A room of the public list."),
        "code": about(text(16), "A private room's code. Case, spaces and hyphens do not count."),
        "private": about(BOOLEAN, "Creates a private room."),
        "kind": KIND,
        "options": about(OBJECT, "The game's join options. Every game accepts `name`."),
        "spectate": about(BOOLEAN, "Watch without a body. Needs `room`, `id` or `code`."),
        "party": about(array(ID), "Other accounts to hold seats for. All fit, or the join is refused."),
    },
)
RESUME = request({"resume": about(TOKEN, "From the socket's first message.")})
SEAT = record(
    {"room": ID, "seat": INTEGER, "url": about(TEXT, "The WebSocket, with a one-use ticket."), "account": ID},
    {"code": about(TEXT, "Of a private room."), "token": about(TEXT, "A guest's renewed token, to keep from now on.")},
)

RECALL = request({}, {"account": about(ID, "Your own by default. An operator must name one.")})
RECALLED = record({"account": ID, "room": about(or_null(ID), "The room that held the character.")})

SNAPSHOT = record(
    {"tick": INTEGER, "generation": INTEGER, "room": OBJECT, "entities": array(record({"id": INTEGER, "kind": TEXT}))}
)

_KIND = record({"name": NAME, "seats": INTEGER, "spectators": INTEGER, "tick_hz": INTEGER, "filters": OBJECT})
_GAME = record(
    {"id": NAME, "title": TEXT, "description": TEXT, "build": ID, "guests": BOOLEAN, "named_rooms": TEXT}
    | {"default_kind": NAME, "kinds": array(_KIND), "queues": array(NAME), "leaderboards": array(NAME)}
)
GAMES = record({"games": array(_GAME)})

_ANY_ROOM: Schema = {"id": ID, "name": or_null(TEXT), "kind": NAME, "state": TEXT, "players": INTEGER}
_LISTED_ROOM = record(
    _ANY_ROOM
    | {"seats": INTEGER, "free": INTEGER, "spectators": INTEGER, "locked": BOOLEAN}
    | {"options": OBJECT, "listing": about(OBJECT, "What the rules chose to show.")}
)
LISTED_ROOMS = record({"rooms": array(_LISTED_ROOM), "next": or_null(TEXT)})

NEW_ROOM = request({"room": ROOM_NAME}, {"kind": KIND, "options": about(OBJECT, "Fields of the Room.")})
ROOM = record(
    _ANY_ROOM
    | {"game": NAME, "build": ID, "generation": INTEGER, "tick": INTEGER}
    | {"node": or_null(TEXT), "pid": or_null(INTEGER), "reason": or_null(TEXT), "code": or_null(TEXT)}
)
ROOMS = record({"rooms": array(ROOM), "next": or_null(TEXT)})

DEPLOYED = record({"game": NAME, "build": ID})
_RESULT = record(
    {"id": TEXT, "room": ID, "kind": NAME, "round": INTEGER, "at_ms": INTEGER, "data": {}},
    {"sequence": about(INTEGER, "Counts the game's results from 1.")}
    | {"match": about(OBJECT, "Of a rated match: its ladder, teams, ranks and leavers.")},
)
RESULTS = record({"results": array(_RESULT), "cursor": about(or_null(TEXT), "Pass it next time.")})
