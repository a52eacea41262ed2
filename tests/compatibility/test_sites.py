"""A site that was written against 0.1.0's npm package compiles and bundles with today's."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from compatibility.first_release import COMMIT, from_git
from support.node_client import WEB
from tickroom_cli.npm_package import Package

SITE = Path(__file__).with_name("releases") / "0.1.0" / "site.ts"
OPTIONS = {"strict": True, "noEmit": True, "skipLibCheck": True, "module": "NodeNext", "target": "ES2023", "types": []}
MADE_BY_SITES = ["JoinOptions", "Predictor", "ViewerOptions", "Vec3", "InputValues", "Fields"]


@pytest.fixture
def project(tmp_path):
    Package.bundled().install(tmp_path)
    (tmp_path / "node_modules/@types").symlink_to(WEB / "node_modules/@types")
    (tmp_path / "package.json").write_text('{"type": "module"}')
    (tmp_path / "tsconfig.json").write_text(json.dumps({"compilerOptions": OPTIONS}))
    return tmp_path


def type_errors(project):
    command = ["node", WEB / "node_modules/typescript/bin/tsc", "--pretty", "false"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True, timeout=120)
    return done.stdout + done.stderr


def test_a_site_of_the_first_release_type_checks(project):
    shutil.copy(SITE, project)
    assert type_errors(project) == ""


def test_every_type_of_the_first_release_reads_as_it_did(project):
    """Each of today's types must fit 0.1.0's of that name, and what a site makes must fit the other way too."""
    lines = []
    for part, package in (("client", "tickroom"), ("viewer", "tickroom/viewer")):
        source = from_git("show", f"{COMMIT}:platform/web/src/{part}/types.ts").decode()
        # A schema may describe new types of field: see docs/reference/compatibility.md.
        source = re.sub(r"(?<=export type ValueType =).*?;\n\n", ' import("tickroom").ValueType;\n', source, flags=re.S)
        (project / part).mkdir()
        (project / part / "types.ts").write_text(source)
        for name, generic in re.findall(r"^export (?:interface|type) (\w+)(<?)", source, re.M):
            given = name + ("<number>" if generic else "")
            then, now = f'import("./{part}/types.js").{given}', f'import("{package}").{given}'
            lines.append(f"export const read{name} = (value: {now}): {then} => value;")
            if name in MADE_BY_SITES:
                lines.append(f"export const make{name} = (value: {then}): {now} => value;")
    (project / "fits.ts").write_text("\n".join(lines))
    assert len(lines) > 30
    assert type_errors(project) == ""


def test_the_packages_client_is_one_file():
    """Rollup refuses to write a single file if anything in it calls `import`."""
    contents = Package.bundled().contents
    path = json.loads(contents["package.json"])["exports"]["."]["default"]
    client = contents[path.removeprefix("./")].decode()
    assert "WebAssembly" in client and not re.search(r"\bimport\b", client)
