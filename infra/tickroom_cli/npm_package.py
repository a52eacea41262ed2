"""The browser client as an npm package, made without npm."""

from __future__ import annotations

import gzip
import io
import json
import shutil
import tarfile
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from tickroom.errors import TickroomError
from tickroom_cli.files import writing

_NPM_TIME = 499_162_500  # which npm gives every file, so that the same contents are the same bytes


@dataclass(frozen=True)
class Package:
    version: str
    contents: dict[str, bytes]

    @classmethod
    def bundled(cls) -> Package:
        """The files of the gateway's web folder that its package.json lists."""
        web = Path(str(files("tickroom_gateway") / "web"))
        if not (web / "standalone/client.js").is_file():
            raise TickroomError("file_not_found", "The web files are missing or out of date: run `make run`.")
        described = json.loads((web / "package.json").read_bytes())
        paths = {path for pattern in ("package.json", *described["files"]) for path in web.glob(pattern)}
        contents = {path.relative_to(web).as_posix(): path.read_bytes() for path in sorted(paths)}
        return cls(described["version"], contents)

    @property
    def file_name(self) -> str:
        return f"tickroom-{self.version}.tgz"

    def write(self, file: Path) -> Path:
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            for name, data in self.contents.items():
                member = tarfile.TarInfo(f"package/{name}")
                member.size, member.mtime = len(data), _NPM_TIME
                tar.addfile(member, io.BytesIO(data))
        with writing(file):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(gzip.compress(archive.getvalue(), mtime=0))
        return file

    def install(self, project: Path) -> Path:
        """Replaces the one that is there, as npm would."""
        target = project / "node_modules" / "tickroom"
        with writing(target):
            if target.is_symlink():
                target.unlink()
            elif target.exists():
                shutil.rmtree(target)
            for name, data in self.contents.items():
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                (target / name).write_bytes(data)
        return target
