"""Writes the manual's pages of commands, routes and error codes from the source. Run it with `make reference`.

A command's text is its `--help`, and a route's is its handler's docstring. The meanings of error codes are in
error_codes.toml, beside this file.
"""

from __future__ import annotations

import inspect
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import click

from tickroom_cli.main import main as tickroom
from tickroom_gateway.api.route import Route, Who
from tickroom_gateway.api.schemas import Schema
from tickroom_gateway.app import ROUTES
from tickroom_gateway.http.errors import STATUSES

ROOT = Path(__file__).parents[1]
MEANINGS = Path(__file__).with_name("error_codes.toml")
CODES_IN_SOURCE = ROOT / "tests/compatibility/pinned/error_codes.txt"
NOTICE = "<!-- Do not edit: `make reference` writes this page from the source. -->"

COMMANDS_OPENING = """\
# Commands

```sh
tickroom new my-game --from cards
tickroom dev my-game
tickroom deploy --help
```

A command exits with 0 on success, 1 if it failed or was refused, and 2 if it was called wrongly. Progress goes to
standard error. `--help` also gives the range of each number.

## Common options

A command takes one of these options if its usage line shows it.

- `--json` prints the result as JSON. A failure is printed on standard output, as `{"error": {"code", "message"}}`.
  Anything else, such as what the rules print, goes to standard error.
- `--yes` skips the question that comes before an action which cannot be undone.
- `--url` names the gateway that a **remote command** asks.

### Remote commands

```sh
export TICKROOM_URL=https://play.example.com TICKROOM_OPERATOR_TOKEN=...
tickroom rooms --json
```

A remote command needs a gateway's address, in `--url` or `TICKROOM_URL`. It also needs an
[operator's token](api.md#operators), in the [key](keys.md) `TICKROOM_OPERATOR_TOKEN`.

It needs neither in the folder where `tickroom dev` or `tickroom up` runs with its default `--data`. If both run there,
the command asks the dev stack."""
COMMON_OPTIONS = ("--url", "--json", "--yes")

# The commands and groups of commands, under the headings of the page.
COMMAND_SECTIONS = {
    "Making a game": ["new", "dev", "check", "bake", "types", "pack", "agents"],
    "Shipping a game": ["drill", "loadtest", "deploy", "rollback", "replay", "services"],
    "Running servers": ["up", "serve", "node", "warden", "drain", "doctor", "export", "import"],
    "Operating": ["status", "console", "audit", "rooms", "recall", "room", "game"],
}

ROUTES_OPENING = """\
# Routes

These are all of a gateway's routes. [The HTTP API](api.md) explains joining and tokens. A gateway's `/openapi.json` has
the full type of every body and reply.

The brackets after a route say who may call it. `read`, `backend`, `deploy` and `admin` are the
[scopes](api.md#operators) of an operator's token. In a body or a reply, `?` marks a key that may be absent. Several
routes give these replies:"""

# Replies that the page spells out once, each with one of the routes that give it.
SHARED_REPLIES = {
    "Seat": "POST /v1/resume",
    "Ticket": "PUT /v1/games/{game}/tickets/{ticket}",
    "Account": "GET /v1/games/{game}/accounts/{account}",
    "Deploy": "POST /v1/games/{game}/deploys",
    "Room": "POST /v1/rooms/{room}/wake",
    "Node": "PUT /v1/nodes/{node}/drain",
}

# The modules that declare routes, under the headings of the page.
ROUTE_SECTIONS = {
    "Playing": ["players", "join_socket", "lobby"],
    "Ranking and queues": ["ranking", "queues"],
    "Agents": ["agents"],
    "A studio's backend": ["backend", "accounts"],
    "Deploys and replays": ["deploys"],
    "Operating a room": ["rooms"],
    "Operating a game": ["games"],
    "Operating the cluster": ["cluster", "health"],
    "Pages and files": ["pages", "assets", "app"],
}
CALLERS = {Who.ANYONE: ["anyone"], Who.ANYONE_OR_PLAYER: ["anyone", "player"], Who.PLAYER: ["player"], Who.NOBODY: []}

ERRORS_OPENING = """\
# Error codes

```json
{"error": {"code": "room_full", "message": "The room has 0 free seats, and this needs 1."}}
```

A code is stable, so a program may branch on it. A message is for people, and may change. Both clients raise a
`TickroomError`, which has the `code` and the `message`. A game adds codes of its own with `Refuse`."""


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"

    return "\n".join([line(headings), "|" + "---|" * len(headings), *map(line, rows)])


def commands_page() -> Iterator[str]:
    root = tickroom.make_context("tickroom", [], resilient_parsing=True)
    commands: dict[str, list[click.Context]] = defaultdict(list)
    for context in leaf_commands(root):
        commands[context.command_path.split()[1]].append(context)
    if missing := commands.keys() - {name for names in COMMAND_SECTIONS.values() for name in names}:
        raise SystemExit(f"Add {', '.join(sorted(missing))} to COMMAND_SECTIONS, in scripts/write_reference.py.")
    yield COMMANDS_OPENING
    for section, names in COMMAND_SECTIONS.items():
        yield f"## {section}"
        for name in names:
            for context in commands[name]:
                yield from command_entry(context)


def command_entry(context: click.Context) -> Iterator[str]:
    command = context.command
    options = [each for each in command.params if isinstance(each, click.Option) and not each.hidden]
    common = [each for each in options if each.opts[0] in COMMON_OPTIONS]
    own = [each for each in options if each not in common]
    usage = [piece for piece in command.collect_usage_pieces(context) if own or piece != "[OPTIONS]"]
    usage += [f"[{each.opts[0]}]" if each.is_flag else f"[{each.opts[0]} URL]" for each in common]
    yield f"### {context.command_path}"
    yield f"```sh\n{' '.join([context.command_path, *usage])}\n```"
    yield from map(help_paragraph, inspect.cleandoc(command.help or "").split("\n\n"))
    if own:
        yield "\n".join(option_line(each, context) for each in own)


def leaf_commands(context: click.Context) -> Iterator[click.Context]:
    if not isinstance(context.command, click.Group):
        yield context
        return
    for name in context.command.list_commands(context):
        command = context.command.get_command(context, name)
        assert command is not None
        yield from leaf_commands(click.Context(command, parent=context, info_name=name))


def option_line(option: click.Option, context: click.Context) -> str:
    usage = " / ".join(option.opts + option.secondary_opts)
    if not option.is_flag:
        usage += " " + option.make_metavar(context).removesuffix(" RANGE")
    notes = option.get_help_extra(context)
    remarks = [f"or `{variable}`" for variable in notes.get("envvars", ())]
    if "required" in notes:
        remarks.append("required")
    elif "default" in notes:
        remarks.append(f"default `{notes['default']}`")
    brackets = f" ({', '.join(remarks)})" if remarks else ""
    return f"- `{usage}`{brackets}: {option.help}"


def help_paragraph(text: str) -> str:
    """click keeps the lines of a paragraph that begins with a backspace."""
    if text.startswith("\b"):
        return "```" + text.removeprefix("\b") + "\n```"
    return text


def routes_page() -> Iterator[str]:
    section_of = {module: section for section, modules in ROUTE_SECTIONS.items() for module in modules}
    sections: dict[str, list[Route]] = {section: [] for section in ROUTE_SECTIONS}
    for route in ROUTES:
        module = route.handler.__module__.rpartition(".")[2]
        if module not in section_of:
            raise SystemExit(f"Add the module {module!r} to ROUTE_SECTIONS, in scripts/write_reference.py.")
        sections[section_of[module]].append(route)
    replies = {f"{route.method} {route.path}": route.reply for route in ROUTES if route.reply}
    shared = {name: shape_of(replies[route]) for name, route in SHARED_REPLIES.items()}
    yield ROUTES_OPENING
    yield table(["Reply", "Keys"], [(f"`{name}`", f"`{shape}`") for name, shape in shared.items()])
    for section, routes in sections.items():
        entries = "\n".join(map(route_entry, routes))
        for name, shape in shared.items():
            entries = entries.replace(shape, name)
        yield f"## {section}"
        yield entries


def route_entry(route: Route) -> str:
    callers = CALLERS[route.who] + ([route.scope.value] if route.scope else [])
    meaning = " ".join((inspect.getdoc(route.handler) or "").split())
    parts = []
    if route.query:
        parts.append("Query: " + ", ".join(f"`{name}`" for name in route.query))
    for label, schema in (("Body", route.body), ("Reply", route.reply)):
        if schema and (shape := shape_of(schema)):
            parts.append(f"{label}: `{shape}`")
    return "<br>\n  ".join([f"- **`{route.method} {route.path}`** ({', '.join(callers)}). {meaning}", *parts])


def shape_of(schema: Schema | str, depth: int = 2) -> str:
    """A media type, or the keys of a JSON value down to `depth`. A plain value has no shape."""
    if isinstance(schema, str):
        return schema
    if "items" in schema:
        item = shape_of(schema["items"], depth)
        return item and f"[{item}]"
    if depth == 0 or not schema.get("properties"):
        return ""
    keys = []
    for name, value in schema["properties"].items():
        key = name if name in schema.get("required", ()) else f"{name}?"
        inner = shape_of(value, depth - 1)
        keys.append(f"{key}: {inner}" if inner else key)
    return "{" + ", ".join(keys) + "}"


def errors_page() -> Iterator[str]:
    sections = tomllib.loads(MEANINGS.read_text("utf-8"))["section"]
    explained = {code for section in sections for code in section["codes"]}
    in_source = re.findall(r"^\w+", CODES_IN_SOURCE.read_text("utf-8"), re.MULTILINE)
    if missing := [code for code in in_source if code not in explained]:
        raise SystemExit(f"Give these codes a meaning in scripts/{MEANINGS.name}: {', '.join(missing)}.")
    yield ERRORS_OPENING
    for section in sections:
        yield f"## {section['title']}"
        yield section["opening"].strip()
        alike: dict[tuple[str, str], list[str]] = defaultdict(list)
        for code, meaning in sorted(section["codes"].items()):
            status = STATUSES.get(code, section["status"]) if "status" in section else ""
            alike[str(status), meaning].append(f"`{code}`")
        rows = sorted((status, ", ".join(codes), meaning) for (status, meaning), codes in alike.items())
        if "status" in section:
            yield table(["Status", "Code", "Meaning"], rows)
        else:
            yield table(["Code", "Meaning"], [row[1:] for row in rows])


def pages() -> dict[Path, str]:
    parts = {"commands.md": commands_page(), "routes.md": routes_page(), "errors.md": errors_page()}
    return {ROOT / "docs/reference" / name: "\n\n".join([NOTICE, *blocks]) + "\n" for name, blocks in parts.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
