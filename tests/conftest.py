import contextlib
import ctypes
import gc
import json
import os
import platform
import shutil
import signal
from importlib.util import find_spec
from pathlib import Path

import pytest
import pytest_asyncio

from support.servers import RedisServer
from support.stacks import NO_KEYS, DevStack
from tickroom import keys

SHARED = Path(__file__).resolve().parents[2] / "shared"
STARTUP = Path(__file__).parent / "support/startup"

# Without these, Chromium looks up Google's hosts at every start. WebGL runs in software, so no GPU is needed.
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    # All but WebGL is far cheaper to draw directly than through an emulated GPU.
    "--disable-gpu-compositing",
    "--disable-gpu-rasterization",
    "--disable-accelerated-2d-canvas",
]

# The groups that take longest, which start first so that no worker is left alone with one at the end.
LONGEST_FIRST = [
    "pages",
    "stack",
    "stack.",
    "native.",
    "checking.",
    "drill.",
    "gateway.",
    "store.",
    "deploy.",
    "backend.",
]


def pytest_configure():
    _pass_on_ctrl_c()
    _start_children_cheaply()
    _keep_freed_memory()
    gc.set_threshold(20_000)  # compiling kernels and stepping rooms make many objects, and few cycles


def _pass_on_ctrl_c():
    """A shell ignores SIGINT for `pytest &`. Children would inherit that, and miss the Ctrl-C that tests send them."""
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, lambda *_: None)  # unlike ignoring, a handler is not inherited


def _start_children_cheaply():
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(STARTUP)]))
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or numpy's import starts threads that spin


def _keep_freed_memory():
    """Each physics world takes 29 MB. Faulting that in afresh is three quarters of what a world costs to make."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # from malloc.h
        ctypes.CDLL(None).mallopt(trim_threshold, 256 * 2**20)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 * 2**20)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.xdist_group(_group(item)))
    if os.environ.get("PYTEST_XDIST_WORKER"):
        items.sort(key=lambda item: _turn(_group(item)))


def _group(item):
    """In a parallel run a file stays in one worker. But only two workers start a `stack`, and one drives its pages."""
    fixtures = getattr(item, "fixturenames", ())
    if "stack" in fixtures:
        return "pages" if any(name.endswith("chromium") for name in fixtures) else "stack"
    return f"{item.path.parent.name}.{item.path.stem}"


def _turn(group):
    kind = "".join(group.partition(".")[:2])
    return LONGEST_FIRST.index(kind) if kind in LONGEST_FIRST else len(LONGEST_FIRST)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """pybullet does not compile everywhere. Without it, a test that Tickroom refuses for that reason is skipped."""
    report = yield
    if report.failed and not find_spec("pybullet") and "rigid bodies, which need pybullet" in report.longreprtext:
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, "needs pybullet")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item, nextitem):
    """A worker runs all its tests of the `stack` in a row. Left until the end, the stack would slow the rest."""
    stack = getattr(item, "funcargs", {}).get("stack")
    result = yield
    is_last = nextitem and _group(nextitem) not in ("pages", "stack")
    if is_last and isinstance(stack, DevStack) and os.environ.get("PYTEST_XDIST_WORKER"):
        stack.close()
    return result


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all that the tests imported


@pytest.fixture
def record_property(record_property):
    """Takes numpy's numbers too, which a worker of a parallel run would crash on when it reports."""
    return lambda name, value: record_property(name, json.loads(json.dumps(value, default=lambda each: each.tolist())))


@pytest.fixture(scope="session", autouse=True)
def _no_real_keys():
    """Key lookup, which every build runs, never sees the keys of whoever runs the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(keys, "home_folder", lambda: Path(NO_KEYS.name))
        patch.setenv(keys.WORKSPACE_VARIABLE, NO_KEYS.name)
        for name in (*keys.OWN_KEYS, *keys.PROVIDER_KEYS):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def _lean_inner_pytest():
    """A game's own tests need none of this suite's plugins, which take seconds to load."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of reference files beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs the reference files in ../shared, beside the checkout")
    return SHARED


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis"), cluster=True) as server:
        yield server


@pytest.fixture
def redis_url(redis_server):
    """An empty, real Redis with cluster mode on, so that a script which spans two slots is refused."""
    redis_server.client.flushall()
    return redis_server.url


@pytest.fixture
async def hosts(redis_url):
    """Real hosts in the test's own process, with no Ray."""
    from support.hosts import LocalHosts

    async with LocalHosts(redis_url, spares=3) as running:
        yield running


@pytest.fixture
def gateway_settings():
    """A folder overrides this to give every gateway that it starts the same settings."""
    return {}


@pytest.fixture
async def start(redis_url, hosts, gateway_settings):
    """Starts a gateway in the test's own process, with the given settings."""
    from support.gateways import open_front

    async with contextlib.AsyncExitStack() as stack:
        yield lambda **settings: stack.enter_async_context(open_front(redis_url, **gateway_settings | settings))


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """One real `tickroom dev` with every starter, shared by a worker's tests: give your rooms names of their own."""
    with DevStack(tmp_path_factory.mktemp("stack")) as running:
        yield running


def _require(program, found):
    if found is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"needs {program}, which `make test` installs")
    return found


@pytest.fixture(scope="session")
def strace():
    return _require("strace", shutil.which("strace"))


@pytest.fixture
async def chromium():
    """A headless Playwright browser: `page = await chromium.new_page()`."""
    async with _open_chromium() as browser:
        yield browser


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def module_chromium():
    """One for all of a file's tests, which must then share its event loop."""
    async with _open_chromium() as browser:
        yield browser


@pytest_asyncio.fixture(loop_scope="module")
async def whole_chromium():
    """For a test that captures the mouse: the headless shell would then spin, sending moves without end."""
    async with _open_chromium(whole=True) as browser:
        yield browser


@contextlib.asynccontextmanager
async def _open_chromium(whole=False):
    from playwright.async_api import async_playwright

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(**_launch_options(playwright, whole))
        yield browser
        await browser.close()


@pytest.fixture
async def open_profile(tmp_path):
    """`async with await open_profile() as context:` starts Chromium on a profile that is kept on disk for the test."""
    from playwright.async_api import async_playwright

    async with async_playwright() as playwright:
        yield lambda: playwright.chromium.launch_persistent_context(tmp_path / "profile", **_launch_options(playwright))


def _launch_options(playwright, whole=False):
    """The headless shell is Chromium without its windows and toolbars, which cost more to open than most pages do."""
    shell = None if whole else "chromium-headless-shell"
    names = filter(None, [os.environ.get("CHROMIUM"), shell, "chromium", "chromium-browser", "google-chrome"])
    found = next(filter(None, map(shutil.which, [*names, playwright.chromium.executable_path])), None)
    return {"executable_path": _require("Chromium", found), "args": CHROMIUM_FLAGS}
