"""Writes the data set of the installed version into releases/: `PYTHONPATH=tests python -m compatibility.stored`.

Until that version is released, `--replace` writes its set anew.
"""

import asyncio
import json
import shutil
import sys
import tempfile
import tomllib
from importlib import metadata
from pathlib import Path

from compatibility import second_formats
from support.games import make_build
from support.gateways import OPERATOR, open_front
from support.hosts import LocalHosts
from support.operating import Operator
from support.servers import RedisServer
from tickroom.bundle.builder import build_game
from tickroom.client import join
from tickroom.starters import starter_folder

SECRET = "not-a-secret-but-for-the-stored-data-set"
LIMITS = {"guest_s": 100 * 365 * 86_400}
VAULT = """
class Sum(Record):
    gold: int

class Saver(Player["Vault"]):
    gold: int = field(0, character=True, visible="owner")

    @command
    def earn(self) -> int:
        self.gold += 1
        self.room.minted += 1
        self.room.report(Sum(gold=self.gold))
        return self.gold

    @backend_command
    def credit(self, amount: int) -> int:
        self.gold += amount
        return self.gold

class Vault(Room):
    minted: int = 0

    def on_create(self) -> None:
        self.alarm(self.now + 3e9, self.ring)

    def on_join(self, seat: Seat) -> Saver:
        return Saver()

    def ring(self) -> None:
        self.minted = -1
"""
VAULT_TOML = 'id = "vault"\ntick_hz = 0\nnamed_rooms = "anyone"\nreplay_days = 365\ngrace_s = inf\n'


def starter(name):
    folder = starter_folder(name)
    files = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.*") if path.suffix != ".pyc"}
    return make_build("", files=files | {"game.toml": b"replay_days = 365\n" + files["game.toml"]})


def _builds():
    return make_build(VAULT, VAULT_TOML), starter("arena"), build_game(starter_folder("playground"))


async def write(folder, operator, hosts):
    front, facts = operator.front, {}
    for build in await asyncio.to_thread(_builds):
        await operator.store.builds.publish(build)
    for game in ("arena", "playground"):
        facts[game] = await _walk(operator, hosts, game)
    facts["vault"] = await _save_up(operator, hosts)
    (folder / "studio.tickroom").write_bytes((await front.post("/v1/export", OPERATOR)).ok)
    saved = await operator.run("replay", facts["arena"]["room"], "--save", "arena.replay", "--json", cwd=folder)
    facts["replay"] = json.loads(saved.stdout)
    (folder / "facts.json").write_text(json.dumps(facts, indent=1) + "\n")


async def _walk(operator, hosts, game):
    """Arena's host is killed, which leaves a journal tail. The playground is put to sleep."""
    async with join(operator.url, game, room="kept") as seat:
        seat.send(x=1.0, jump=True)
        for _ in range(40):
            await seat.snapshot()
        await seat.leave()
    contents = (await operator.get(f"rooms/{seat.room}"))["contents"]
    await (hosts.kill(seat.room) if game == "arena" else operator.post(f"rooms/{seat.room}/sleep"))
    kinds = sorted(each["kind"] for each in contents["entities"])
    return {"room": seat.room, "token": seat.token, "tick": seat.latest.tick, "kinds": kinds}


async def _save_up(operator, hosts):
    """Ann's character is at home. Bob's is held by a dead room, and its gold is only in that room's journal."""
    async with join(operator.url, "vault", room="asleep") as ann:
        for _ in range(3):
            await ann.command("earn")
        await ann.leave()
    await operator.post(f"rooms/{ann.room}/sleep")
    await operator.post(f"games/vault/accounts/{ann.account}/commands", name="credit", arguments={"amount": 10}, id="a")
    (await operator.ask("PUT", f"games/vault/bans/{'c' * 32}", reason="<é>")).ok  # noqa: B018 - it asserts
    guest = await operator.front.guest()
    grant = (await operator.front.join(guest["token"], "vault", room="crashed")).ok
    await (await operator.front.connect(grant["url"])).close()
    path = f"games/vault/accounts/{guest['account']}/commands"
    await operator.post(path, name="credit", arguments={"amount": 5}, id="b")
    await hosts.kill(grant["room"])
    return {
        "ann": {"room": ann.room, "account": ann.account, "token": ann.token},
        "bob": {"room": grant["room"], **guest},
    }


async def _serve(write_part, folder, redis_url):
    async with (
        LocalHosts(redis_url, spares=3, sweep=False, checkpoint_s=600, node="node") as hosts,
        open_front(redis_url, LIMITS, secret=SECRET) as front,
    ):
        await write_part(folder, Operator(front), hosts)


def main():
    version = metadata.version("tickroom")
    if version != tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]["version"]:
        sys.exit(f"Version {version} is installed, and pyproject.toml has another. Install this checkout again.")
    target = Path(__file__).with_name("releases") / version
    if target.exists() and sys.argv[1:] != ["--replace"]:
        sys.exit(f"{target} exists. If {version} is not released yet, pass --replace.")
    with tempfile.TemporaryDirectory() as scratch, RedisServer(Path(scratch)) as server:
        draft = Path(scratch, version)
        draft.mkdir()
        for part in (write, second_formats.write):
            server.client.flushall()
            asyncio.run(_serve(part, draft, server.url))
        second_formats.write_files(draft)
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(draft, target)


if __name__ == "__main__":
    main()
