import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "first-game.md"


def test_the_first_game_of_the_docs_passes_its_test_the_check_and_mypy(tmp_path):
    files = dict(re.findall(r"```\w+\n# (\S+)\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL))
    assert list(files) == ["game.toml", "rules.py", "test_game.py"]
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    for program in (["pytest", "-q"], ["tickroom_cli", "check", "--ticks", "60"], ["mypy", "--strict", "rules.py"]):
        done = subprocess.run([sys.executable, "-m", *program], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
