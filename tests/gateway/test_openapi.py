import asyncio
import os
import sys
from pathlib import Path

import pytest

from support.gateways import OPERATOR
from tickroom.client import join

# Some requests that fit their schema are rightly refused, such as a made-up cursor, or both `room` and `code`.
CONFIG = """
[checks]
positive_data_acceptance.expected-statuses = ["2xx", "400", "401", "403", "404", "409", "410"]
# Or it takes the token out to spoil a request, puts ours back, and expects a refusal. `ignored_auth` sends none.
[generation]
with-security-parameters = false
[parameters]
"path.game" = "table"
"path.room" = "{room}"
"path.build" = "{build}"
[[operations]]
include-operation-id = ["list_rooms", "create_room", "deploy", "list_results"]
headers = {{ Authorization = "Bearer {operator}" }}
[[operations]]
include-operation-id = ["get_account", "join", "recall"]
headers = {{ Authorization = "Bearer {guest}" }}
# Schemathesis gives the operator's token to every route that takes one, and these would disturb the watched seat.
[[operations]]
include-operation-id = ["kick", "sleep_room", "end_room", "delete_room", "close_game", "ban"]
parameters = {{ "path.room" = "{doomed}", "path.game" = "doomed" }}
"""


@pytest.mark.parametrize("examples", [5, pytest.param(300, marks=[pytest.mark.long, pytest.mark.timeout(1500)])])
async def test_schemathesis_finds_nothing(start, tmp_path, examples):
    unlimited = [f"{what}_per_{whose}" for what in ("joins", "rooms", "unclaimed") for whose in ("account", "address")]
    front = await start(limits=dict.fromkeys([*unlimited, "requests_per_address", "wrong_codes_per_address"], 10**6))
    build, guest = await front.deploy(reserve_s=1, empty_s=0), (await front.guest())["token"]
    await front.deploy(id="doomed")
    doomed = (await front.join(game="doomed", room="doomed")).ok["room"]
    front.gateway.files.web_folder = tmp_path
    for name in ("index.html", "play.html", "console.html"):
        (tmp_path / name).write_text("<p>")

    async with join(front.url, "table", room="watched") as seat:
        await seat.command("round", points=1)
        config = CONFIG.format(room=seat.room, build=build, operator=OPERATOR, guest=guest, doomed=doomed)
        (tmp_path / "schemathesis.toml").write_text(config)
        process = await asyncio.create_subprocess_exec(
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{front.url}/openapi.json", "--checks=all"),
            *(f"--max-examples={examples}", "--phases=coverage,fuzzing", "--seed=1", "--no-color"),
            "--suppress-health-check=all",
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            cwd=tmp_path,
            env=os.environ | {"NO_PROXY": "*"},
        )
        try:
            output = (await process.communicate())[0].decode()
        finally:
            if process.returncode is None:
                process.kill()
        assert process.returncode == 0, output
        assert await seat.command("earn") == 1

    count = front.gateway.metrics.registry.get_sample_value
    for route in ("join", "recall", "get_snapshot", "list_rooms", "list_public_rooms", "list_results", "create_room"):
        assert count("tickroom_gateway_requests_total", {"route": route, "status": "200"}) > 1, route
