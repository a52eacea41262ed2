"""The browser client and the seats of its React hooks, at awkward moments. Node runs them on a real gateway."""

import asyncio
import contextlib
import json

import pytest

from support.games import make_build
from support.gateways import OPERATOR
from support.lines import Line
from support.node_client import bundle
from support.pages import new_tab
from support.servers import free_port

RULES = """
class Controls(Input):
    knock: Press

class Said(Event):
    text: str

class Caller(Player["Porch", Controls]):
    knocks: int = 0

    def tick(self, room: "Porch") -> None:
        self.knocks += self.input.knock

    @command
    def say(self, text: str) -> None:
        self.room.emit(Said(text=text))

class Porch(Room):
    def on_join(self, seat: Seat) -> Caller:
        caller = self.spawn(Caller())
        self.emit(Said(text="Welcome"), to=caller)
        return caller
"""
TOML = 'id = "porch"\ntick_hz = 0\nnamed_rooms = "anyone"\n[queues.duel]\n'
WALKING = """
class Walker(Player["Floor"]):
    @predicted
    def move(self, ctx: Move) -> None:
        pass

class Floor(Room):
    def on_join(self, seat: Seat) -> Walker:
        return Walker()
"""
FLOOR = 'id = "floor"\nshapes = [{ shape = "box", size = [9, 9, 1] }]\n'
SLOW_VIEW = """export default async (room) => {
    await new Promise((resolve) => (window.finishLoading = resolve));
    window.heard = [];
    room.on("event", ({ data }) => heard.push(data.text));
};"""
ENTRY = 'export * from "./src/client/index.js"; export * from "./src/react/seats.js";'
PRELUDE = """
const [, client, url, ...tokens] = process.argv;
const { join, hold, keyOf, seatAt } = await import(client);
const tell = (value) => console.log(JSON.stringify(value));
async function until(holds) {
    for (const end = Date.now() + 20_000; !holds(); await new Promise((go) => setTimeout(go, 5))) {
        if (Date.now() > end) throw new Error(`never held: ${holds}`);
    }
}
/** As a component's `useJoin` does. Its `options` may be replaced, as by a new draw. */
function mount(options) {
    const request = () => ({ url, game: "porch", options: component.options });
    const component = { options, seat: () => seatAt(keyOf(request())) };
    return Object.assign(component, { unmount: hold(keyOf(request()), request, () => {}) });
}
"""


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    return bundle(ENTRY, tmp_path_factory.mktemp("client") / "client.mjs")


@pytest.fixture(scope="module")
def build():
    return make_build(RULES, TOML, {"view.js": SLOW_VIEW})


@pytest.fixture(autouse=True)
async def porch(front, build):
    await front.gateway.store.builds.publish(build)


@pytest.fixture
def running(client, front):
    """Runs a script, which must end by itself. Yields a function that waits for the next value that it tells."""

    @contextlib.asynccontextmanager
    async def running(script, *tokens, url=front.url):
        flags = "--experimental-websocket", "--no-warnings", "--input-type=module", "-e"
        arguments = [*flags, PRELUDE + script, client, url, *tokens]
        node = await asyncio.create_subprocess_exec("node", *arguments, stdout=asyncio.subprocess.PIPE)

        async def told():
            line = await node.stdout.readline()
            assert line, "The script has ended."
            return json.loads(line)

        try:
            async with asyncio.timeout(60):
                yield told
                assert await node.wait() == 0
        finally:
            if node.returncode is None:
                node.kill()
                await node.wait()

    return running


async def test_a_turn_based_room_takes_controls_after_a_pause_that_no_frame_follows(running, redis_server):
    script = """
        const room = await join(url, "porch");
        await room.command("say", { text: "Nothing is on its way now." });
        tell(room.status);
        await until(() => room.status === "paused");
        room.send({ knock: true });
        tell(room.stats.pendingInputs);
        await until(() => room.snapshot.me.knocks === 1);
        room.send({ knock: true });
        await until(() => room.snapshot.me.knocks === 2);
        await room.leave();
    """
    async with running(script) as told:
        assert await told() == "live"
        redis_server.client.client_pause(30_000, all=False)  # so the room cannot renew its lease
        try:
            assert await told() == 0
        finally:
            redis_server.client.client_unpause()


async def test_a_seat_that_is_closed_as_it_reconnects_says_so(running, front):
    script = """
        const [room, statuses] = [await join(url, "porch"), []];
        room.on("status", (status) => statuses.push(status) && status === "live" && room.disconnect());
        tell(room.status);
        await until(() => room.status === "closed");
        tell(statuses);
    """
    async with Line(front.url) as line, running(script, url=line.url) as told:
        assert await told() == "live"
        await line.cut()
        assert await told() == ["reconnecting", "live", "closed"]


@pytest.mark.parametrize(
    "ending",
    ["await warned(); await room.leave();", "await warned(() => room.disconnect());"],
    ids=["later", "in the listener"],
)
async def test_a_closed_seat_leaves_no_timer_to_load_the_kernel_again(running, front, ending):
    await front.gateway.store.builds.publish(make_build(WALKING, FLOOR))
    script = """
        const online = fetch;
        let fail;
        const held = () => new Promise((_, reject) => (fail = reject));
        globalThis.fetch = (to, init) => (`${to}`.endsWith(".wasm") ? held() : online(to, init));
        const room = await join(url, "floor");
        fail(new Error("offline"));
        const warned = (act) => new Promise((go) => room.on("warning", ({ code }) => go(tell(code), act?.())));
        ENDING
        tell([room.status, process.getActiveResourcesInfo().filter((each) => each === "Timeout")]);
    """
    async with running(script.replace("ENDING", ending)) as told:
        assert await told() == "kernel_unavailable"
        assert await told() == ["closed", []]


async def test_node_goes_on_to_the_next_gateway_if_one_is_down(running, studio):
    script = f"""
        const room = await join(["http://127.0.0.1:{free_port()}", url], "porch", {{ token: tokens[0] }});
        tell(room.status);
        await room.leave();
    """
    async with running(script, studio.token("ada")) as told:
        assert await told() == "live"


@pytest.mark.long
async def test_node_notices_at_once_that_a_socket_was_refused(running, socket_proxy, studio):
    socket_proxy.faults = ["not json", "no socket"] * 3  # so each attempt asks over HTTP, and gets a spoiled ticket
    script = 'tell(await join(url, "porch", { token: tokens[0] }).catch(({ message }) => message));'
    async with running(script, studio.token("ada"), url=socket_proxy.url) as told:
        assert await told() == "The connection to the room was lost."


async def test_early_events_keep_their_order_for_a_listener_that_starts_within_a_frame(running):
    script = """
        const [room, heard] = [await join(url, "porch"), []];
        await room.command("say", { text: "early" });
        const stop = room.on("snapshot", () => {
            stop();
            room.on("event", ({ data }) => heard.push(data.text));
        });
        await room.command("say", { text: "late" });
        await room.leave();
        tell(heard);
    """
    async with running(script) as told:
        assert await told() == ["Welcome", "early", "late"]


async def test_a_predictor_may_be_taken_out_and_put_back_by_a_listener(running):
    script = """
        const [room, predicted] = [await join(url, "porch"), []];
        const predictor = { predict: ({ input }) => void predicted.push(input.knock) };
        let remove = room.predict(predictor);
        room.on("snapshot", () => {
            remove();
            remove = room.predict(predictor);
        });
        await room.command("say", { text: "This brings a snapshot." });
        room.send({ knock: true });
        tell(predicted.includes(true));
        await room.leave();
    """
    async with running(script) as told:
        assert await told() is True


async def test_a_wait_in_a_queue_outlasts_a_token_function_that_fails(running, studio):
    script = """
        const cancel = new AbortController();
        const token = async () => tokens.pop() ?? Promise.reject(new Error("The sign-in server is down."));
        const onWait = ({ state }) => cancel.abort(state);
        tell(await join(url, "porch", { queue: "duel", token, onWait, signal: cancel.signal }).catch(String));
        process.exit();
    """
    async with running(script, studio.token("ada")) as told:
        assert await told() == "waiting"


async def test_a_component_queues_again_after_it_has_cancelled(running, studio):
    script = """
        let waits = 0;
        const [first, second] = [new AbortController(), new AbortController()];
        const options = { queue: "duel", token: tokens[0], onWait: () => waits++ };
        const component = mount({ ...options, signal: first.signal });
        const status = () => component.seat().state.status;
        await until(() => waits);
        first.abort();
        await until(() => status() === "failed");

        waits = 0;
        component.seat().retry();
        await until(() => status() === "failed");
        tell(waits);

        component.options = { ...options, signal: second.signal };
        component.seat().retry();
        await until(() => waits || status() === "failed");
        tell(status());
        second.abort();
        await until(() => status() === "failed");
        process.exit();
    """
    async with running(script, studio.token("ada")) as told:
        assert [await told(), await told()] == [0, "joining"]


async def test_a_shared_seat_follows_the_components_that_still_hold_it(running, studio):
    script = """
        const [expired, fresh] = tokens;
        const [stays, goes] = [0, 1].map(() => mount({ room: "front", token: expired }));
        const status = () => stays.seat().state.status;
        await until(() => status() === "failed");
        goes.unmount();
        stays.options = { room: "front", token: fresh };
        stays.seat().retry();
        await until(() => status() !== "joining");
        tell(status());
        stays.unmount();
    """
    async with running(script, studio.token("ada", hours=-1), studio.token("ada")) as told:
        assert await told() == "live"


async def test_components_share_a_wait_however_they_order_their_options(running, studio):
    script = """
        const [[token], heard] = [tokens, new Set()];
        const one = mount({ queue: "duel", options: { name: "Ada" }, token, onWait: () => heard.add("one") });
        const two = mount({ onWait: () => heard.add("two"), token, options: { name: "Ada" }, queue: "duel" });
        await until(() => heard.size);
        tell([one.seat() === two.seat(), [...heard]]);
        process.exit();
    """
    async with running(script, studio.token("ada")) as told:
        assert await told() == [True, ["one", "two"]]


async def test_a_view_hears_what_it_was_told_while_it_loaded(chromium, front):
    tab = await new_tab(chromium)
    await tab.page.goto(f"{front.url}/play/porch")
    await tab.until("window.finishLoading")
    sent = await front.post(f"/v1/rooms/{await tab.read('room.id')}/message", OPERATOR, json={"text": "Hi"})
    assert sent.status == 200
    await tab.page.get_by_text("Hi", exact=True).evaluate("(notice) => notice.remove()")  # the page has shown it
    await tab.read("finishLoading()")
    await tab.read("room.command('say', { text: 'Loaded' })")
    assert await tab.read("heard") == ["Welcome", "Hi", "Loaded"]
    assert await tab.page.get_by_text("Hi", exact=True).count() == 0
    assert tab.errors == []
