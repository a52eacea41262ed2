"""Key lookup. Every key here is made up."""

import os
import shutil

import pytest

from support.servers import free_port
from support.stacks import Service, http, tickroom
from support.witness import LEDGER
from tickroom.bundle.builder import build_game
from tickroom.errors import BuildError, TickroomError
from tickroom.keys import find_key, forget_keys, key_folders, require_key

SECRET, TOKEN = "made-up-secret-" + "1" * 32, "made-up-token-" + "2" * 32


def test_the_environment_comes_first_then_home_then_the_workspace(places, monkeypatch):
    assert find_key("FAL_KEY") is None
    file = places.in_workspace("FAL_KEY", "third")
    assert (require_key("FAL_KEY").value, require_key("FAL_KEY").source) == ("third", str(file))
    file = places.at_home("FAL_KEY", "second")
    assert (require_key("FAL_KEY").value, require_key("FAL_KEY").source) == ("second", str(file))
    monkeypatch.setenv("FAL_KEY", "first")
    assert (require_key("FAL_KEY").value, require_key("FAL_KEY").source) == ("first", "the environment")
    assert "first" not in repr(find_key("FAL_KEY"))
    monkeypatch.setenv("FAL_KEY", " ")
    places.at_home("FAL_KEY", "")
    assert require_key("FAL_KEY").value == "third"


def test_lookup_only_reads(places, tmp_path):
    def state():
        return {path: (path.stat().st_mode, path.stat().st_mtime_ns) for path in tmp_path.rglob("*")}, dict(os.environ)

    places.in_workspace("FAL_KEY", "made-up").chmod(0o644)
    before = state()
    assert find_key("FAL_KEY")
    with pytest.raises(TickroomError, match=r"\.tickroom/keys/OTHER_KEY.*\.tickroom-keys/OTHER_KEY"):
        require_key("OTHER_KEY")
    assert state() == before


def test_the_workspace_is_the_nearest_folder_with_keys_inside_the_repository(places, monkeypatch):
    places.in_workspace("FAL_KEY", "outer")
    game = places.workspace / "games/chess"
    game.mkdir(parents=True)
    monkeypatch.chdir(game)
    assert require_key("FAL_KEY").value == "outer"
    (game.parent / ".git").mkdir()
    assert (find_key("FAL_KEY"), key_folders()[1]) == (None, game.parent / ".tickroom-keys")
    monkeypatch.setenv("TICKROOM_WORKSPACE", str(places.workspace))
    assert require_key("FAL_KEY").value == "outer"


@pytest.mark.skipif(os.getuid() != 0, reason="needs root, to give a folder away")
def test_another_users_key_folder_is_not_read(places):
    os.chown(places.in_workspace("FAL_KEY", "planted").parent, 12345, 12345)
    assert find_key("FAL_KEY") is None


@pytest.mark.parametrize("name", ["", "../FAL_KEY", "fal-made-up-value", "A" * 65, "FAL_KEY\n"])
def test_a_name_cannot_be_a_path(name):
    with pytest.raises(TickroomError, match="capitals"):
        find_key(name)


@pytest.mark.parametrize(
    "spoil",
    [
        os.mkfifo,
        os.mkdir,
        lambda file: file.write_bytes(b"made-up\xff"),
        lambda file: file.write_text("made-up" * 9999),
    ],
    ids=["pipe", "folder", "binary", "huge"],
)
def test_a_file_that_is_no_key_is_an_error_and_the_next_does_not_stand_in(places, spoil):
    places.in_workspace("FAL_KEY", "next")
    file = places.at_home("FAL_KEY", "")
    file.unlink()
    spoil(file)
    with pytest.raises(TickroomError) as refusal:
        find_key("FAL_KEY")
    assert refusal.value.code == "key_unreadable"
    assert str(file) in str(refusal.value) and "made-up" not in str(refusal.value)


def test_serve_refuses_without_its_secrets_and_then_finds_them_in_files(places, redis_url, tmp_path):
    secret = places.at_home("TICKROOM_SECRET", SECRET)
    refused = tickroom("serve", "--redis", redis_url, **places.variables)
    assert refused.returncode == 1
    assert "TICKROOM_OPERATOR_TOKEN" in refused.stderr and "secret_missing" in refused.stderr

    token, port = places.in_workspace("TICKROOM_OPERATOR_TOKEN", TOKEN), free_port()
    gateway = Service(tmp_path / "serve.log", "serve", "--port", port, "--redis", redis_url, **places.variables).start()
    try:
        gateway.until_said("The gateway is running")
        assert http("GET", f"http://127.0.0.1:{port}/v1/rooms", token=TOKEN)[0] == 200
        assert http("GET", f"http://127.0.0.1:{port}/v1/rooms", token=SECRET)[0] == 401
        answers = [http("GET", f"http://127.0.0.1:{port}{path}") for path in ("/metrics", "/readyz", "/v1/games")]
        assert gateway.interrupt() == 0
    finally:
        gateway.close()
    assert f"TICKROOM_SECRET comes from {secret}" in gateway.output and str(token) in gateway.output
    assert "made-up" not in gateway.output + refused.stderr + repr(answers)


@pytest.fixture
def game(places):
    folder = shutil.copytree(LEDGER, places.workspace / "game")
    (folder / "assets").mkdir()
    return folder


def refusal_of(game):
    with pytest.raises(BuildError) as refusal:
        build_game(game)
    assert refusal.value.code == "key_in_build" and "made-up" not in str(refusal.value)
    return str(refusal.value)


def test_a_key_folder_inside_a_game_stays_out_of_its_build_and_a_link_to_it_is_refused(game, monkeypatch):
    without = build_game(game)
    monkeypatch.chdir(game)
    (game / ".tickroom-keys").mkdir()
    (game / ".tickroom-keys/STUDIO_KEY").write_text(SECRET)
    assert build_game(game).id == without.id
    (game / "assets/link").symlink_to("../.tickroom-keys/STUDIO_KEY")
    assert "STUDIO_KEY" in refusal_of(game)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("FAL_KEY", SECRET),
        ("TICKROOM_TOKENS", f"a:read:{TOKEN} b:admin:{SECRET}"),
        ("TICKROOM_REDIS_URL", f"redis://:{SECRET}@redis"),
    ],
)
def test_a_key_in_an_asset_is_refused_by_file_and_line_even_if_another_hides_it(game, places, monkeypatch, name, value):
    places.at_home(name, value)
    monkeypatch.setenv(name, "another")
    (game / "assets/voices.json").write_text(f'{{\n"key": "{SECRET}"}}')
    assert refusal_of(game).startswith(f"assets/voices.json:2: This file holds the key {name}")


def test_a_key_in_the_settings_is_refused(game, monkeypatch):
    monkeypatch.setenv("ELEVENLABS_API_KEY", SECRET)
    (game / "game.toml").write_text(f'description = "{SECRET}"\n' + (game / "game.toml").read_text())
    assert "ELEVENLABS_API_KEY" in refusal_of(game)


def test_rooms_inherit_no_key(places, monkeypatch):
    places.in_workspace("STUDIO_KEY", "made-up")
    for name in ("STUDIO_KEY", "FAL_KEY", "TICKROOM_OPERATOR_TOKEN"):
        monkeypatch.setenv(name, "made-up")
    forget_keys()
    assert "made-up" not in os.environ.values()
