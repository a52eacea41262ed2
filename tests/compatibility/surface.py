"""Lists the public surface as text. `PYTHONPATH=tests python -m compatibility.surface` pins it anew."""

import ast
import dataclasses
import importlib
import inspect
import json
import re
import textwrap
from importlib.resources import files
from pathlib import Path

import click

from compatibility.transcript import wire, wire_2
from tickroom.bundle import config
from tickroom.bundle.ranking import _QUEUE_KEYS, RANKING_KEYS
from tickroom.kernel.abi import MESSAGES
from tickroom.sim import outcome
from tickroom.training.environments import _Episodes
from tickroom.training.setup import Settings
from tickroom.wire.grids import SeenGrid
from tickroom_actors.base.errors import _TYPES
from tickroom_cli.main import main as tickroom
from tickroom_gateway import settings
from tickroom_gateway.api.overview import _Metrics
from tickroom_gateway.app import ROUTES
from tickroom_gateway.http.errors import STATUSES
from tickroom_gateway.metrics import Metrics

ROOT = Path(__file__).parents[2]
PINNED = Path(__file__).parent / "pinned"
PACKAGES = ["platform/tickroom", "actors/tickroom_actors", "gateway/tickroom_gateway", "infra/tickroom_cli"]
MODULES = ["tickroom"] + [
    f"tickroom.{name}"
    for name in (
        *("animation", "backend", "client", "keys", "level", "math"),
        *("physics.rigid", "physics.soft", "ranking", "testing"),
    )
]
MODULES += ["tickroom.grid", "tickroom.navigation", "tickroom.agents", "tickroom.training"]
BROWSER_FILES = ["client/index.ts", "client/types.ts", "viewer/types.ts"]
BROWSER_FILES += ["client/typed.ts", "client/watch.ts", "pages/view.ts", "react/types.ts", "ranking/types.ts"]


def python():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value, label = getattr(module, name), f"{module.__name__}.{name}"
            yield label + _signature(value)
            if inspect.isclass(value):
                yield from (f"{label}.{member}" for member in _members(value))
    for listed in (outcome.Call, outcome.Fault, outcome.Result, outcome.Transfer):
        yield f"LocalRoom's {listed.__name__}{_signature(listed)}"
    yield from (f"a client's grid.{member}" for member in _members(SeenGrid))
    yield from (f"an environment.{member}" for member in _members(_Episodes))
    yield f"an environment's settings: {', '.join(Settings.__annotations__)}"
    names = re.findall(r'defined\.get\("(\w+)"', (ROOT / "platform/tickroom/agents/interface.py").read_text())
    yield f"agent.py: {', '.join(sorted(names))}"


def _signature(value):
    """Names, order and which are optional. Annotations and defaults' reprs vary with Python's version."""
    if inspect.isclass(value):
        if hasattr(value, "_field_defaults"):
            return f"({', '.join(value._fields)})"
        value = value.__init__ if "__init__" in vars(value) else None
    if not inspect.isfunction(value):
        return ""
    parameters = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else ...)
        for each in inspect.signature(value).parameters.values()
    ]
    return str(inspect.Signature(parameters)).replace("=Ellipsis", "=")


def _members(cls):
    """Less those that a public base class lists already."""
    found = {}
    for base in reversed(cls.__mro__):
        if base is not cls and _is_public(base):
            found.clear()
        elif base.__module__.startswith("tickroom"):
            found |= dict.fromkeys([*inspect.get_annotations(base), *_set_in_init(base)])
            found |= {name: getattr(value, "__func__", value) for name, value in vars(base).items()}
    return [
        name + ("" if inspect.isclass(value) else _signature(value))
        for name, value in sorted(found.items())
        if not name.startswith("_")
    ]


def _is_public(cls):
    return any(getattr(importlib.import_module(name), cls.__name__, None) is cls for name in MODULES)


def _set_in_init(cls):
    init = vars(cls).get("__init__")
    if not inspect.isfunction(init) or dataclasses.is_dataclass(cls):
        return []
    nodes = ast.walk(ast.parse(textwrap.dedent(inspect.getsource(init))))
    stores = [each for each in nodes if isinstance(each, ast.Attribute) and isinstance(each.ctx, ast.Store)]
    return [each.attr for each in stores if ast.unparse(each.value) == "self"]


def commands(command=tickroom, label="tickroom"):
    words = [
        "/".join(each.opts + each.secondary_opts) if isinstance(each, click.Option) else each.name.upper()
        for each in command.params
        if not getattr(each, "hidden", False)
    ]
    yield " ".join([label, *words])
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{label} {name}")


def routes():
    for route in sorted(ROUTES, key=lambda each: (each.path, each.method)):
        yield f"{route.method} {route.path} for {route.who.name.lower()}, {route.scope and route.scope.value}"
        yield from (f"  query {name}" for name in route.query)
        yield from (f"  {part} {_shape(each)}" for part, each in [("body", route.body), ("reply", route.reply)] if each)


def _shape(schema):
    if isinstance(schema, str):
        return schema
    if keys := schema.get("properties"):
        marks = {name: "" if name in schema.get("required", ()) else "?" for name in keys}
        return "{" + ", ".join(f"{name}{marks[name]}: {_shape(each)}" for name, each in keys.items()) + "}"
    if "items" in schema:
        return f"[{_shape(schema['items'])}]"
    if "anyOf" in schema:
        return "|".join(map(_shape, schema["anyOf"]))
    kinds = schema.get("enum") or schema.get("type", "any")
    return kinds if isinstance(kinds, str) else "|".join(map(str, kinds))


def configuration():
    yield from sorted(f"game.toml {key}" for key in (*config._GAME_KEYS, *RANKING_KEYS, *config._KIND_KEYS))
    lists = re.findall(
        r"\.only\(\((.*)", "".join(map(Path.read_text, (ROOT / "platform/tickroom/bundle").glob("*.py")))
    )
    inner = {*_QUEUE_KEYS, *re.findall(r'"(\w+)"', "".join(lists))}
    yield from sorted(f"game.toml, within a table: {key}" for key in inner)
    variables = {name for text in _sources() for name in re.findall(r'"(TICKROOM_[A-Z_]*[A-Z])"', text)}
    variables |= {settings._variable(name) for name in (*settings._TEXTS, *settings._LISTS)}
    variables |= {settings._variable(f"limit_{each.name}") for each in dataclasses.fields(settings.Limits)}
    internal = {"TICKROOM_LOG_SOCKET", "TICKROOM_TEMPLATE_SOCKET", "TICKROOM_KERNEL_CACHE"}
    yield from sorted(variables - internal)  # a node's own, for its actors


def metrics():
    cluster = _Metrics({"games": [], "nodes": [], "warden": 0, "waiting": 0, "aside": 0}, {})
    families = [*cluster.collect(), *Metrics().registry.collect()]
    yield from sorted(f"{each.name} {each.type}" for each in families if each.name.startswith("tickroom_"))


def error_codes():
    """Every text that the source passes for a parameter named `code`. test_docs.py holds the others to the manual."""
    nodes = [node for text in _sources() for node in ast.walk(ast.parse(text))]
    places = {
        "__init__": {0},
        "OverLimit": {0},
        "Passing": {0},
        "CannotRunError": {0},
        "RequestError": {0},
        "Fault": {0},
    }
    for node in nodes:
        for function in node.body if isinstance(node, ast.ClassDef | ast.Module) else ():
            if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
                names = [each.arg for each in function.args.args if each.arg not in ("self", "cls")]
                if "code" in names:
                    called = node.name if function.name == "__init__" else function.name
                    places.setdefault(called, set()).add(names.index("code"))
    codes = {*STATUSES, *MESSAGES, *(code for code, _ in _TYPES)}
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        at = places.get(getattr(call.func, "attr", getattr(call.func, "id", "")), ())
        given = [each for index, each in enumerate(call.args) if index in at]
        given += [each.value for each in call.keywords if each.arg == "code"]
        codes |= {each.value for each in given if isinstance(each, ast.Constant) and isinstance(each.value, str)}
    for code in sorted(filter(re.compile(r"[a-z_]{2,}").fullmatch, codes)):
        yield f"{code} {STATUSES.get(code, '')}".strip()


def _sources():
    paths = [path for package in PACKAGES for path in (ROOT / package).rglob("*.py")]
    return [path.read_text() for path in paths if "starters" not in path.parts]


def browser():
    for name in BROWSER_FILES:
        declarations = re.sub(r"/\*.*?\*/|//[^\n]*", "", (ROOT / "platform/web/src" / name).read_text(), flags=re.S)
        lines = re.sub(r"^import .*?;", "", declarations, flags=re.S | re.M).replace("readonly ", "").splitlines()
        yield from (line.rstrip() for line in lines if line.strip())
    for entry in ("react", "ranking"):
        source = (ROOT / "platform/web/src" / entry / "index.ts").read_text()
        functions = re.findall(r"^export (?:async )?function (\w+)", source, re.M)
        yield f"tickroom/{entry}: {', '.join(dict.fromkeys(functions))}"
    package = json.loads((files("tickroom_gateway") / "web/package.json").read_text())
    yield f"the npm package: {', '.join(package['exports'])}"
    source = "".join(path.read_text() for path in (ROOT / "platform/web/src").rglob("*.ts"))
    codes = re.findall(r'(?:new (?:Tickroom|Request|Engine)Error\(|coded\(\w+, )\s*"([a-z_]+)"', source)
    yield from (f"code {code}" for code in sorted(set(codes)))


PARTS = {
    each.__name__: each
    for each in (python, commands, routes, configuration, metrics, error_codes, browser, wire, wire_2)
}

if __name__ == "__main__":
    PINNED.mkdir(exist_ok=True)
    for part, lines in PARTS.items():
        (PINNED / f"{part}.txt").write_text("".join(f"{line}\n" for line in lines()))
