import os
from types import SimpleNamespace

import pytest

from tickroom.keys import OWN_KEYS, PROVIDER_KEYS, home_folder
from tickroom_cli.conda import cache_folder


@pytest.fixture(autouse=True)
def places(tmp_path, monkeypatch):
    """A home and a workspace of the test's own, so that no real key is ever read."""
    home, workspace = tmp_path / "home", tmp_path / "workspace"
    home.mkdir()
    (workspace / ".git").mkdir(parents=True)
    monkeypatch.setenv("TICKROOM_CACHE", str(cache_folder()))
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setattr("tickroom.keys.home_folder", home_folder)  # the real one, which the whole run replaces
    monkeypatch.chdir(workspace)
    for name in {*OWN_KEYS, *PROVIDER_KEYS, "TICKROOM_WORKSPACE"} & set(os.environ):
        monkeypatch.delenv(name)

    def store(folder, name, value):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{value}\n")
        (folder / name).chmod(0o600)
        return folder / name

    return SimpleNamespace(
        home=home,
        workspace=workspace,
        variables={"HOME": str(home), "TICKROOM_WORKSPACE": str(workspace)},
        at_home=lambda name, value: store(home / ".tickroom/keys", name, value),
        in_workspace=lambda name, value: store(workspace / ".tickroom-keys", name, value),
    )
