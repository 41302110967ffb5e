"""What one tour collects.

Under tests/samples/VERSION/ each tour has a folder for what was printed. The files that only the
product reads are in stored/. Their format may change, as long as the old one still opens.
"""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

from compatibility import promises

FOLDER = Path(__file__).parents[1] / "samples"
RELEASES = sorted(FOLDER.glob("[0-9]*"))


def read(folder: Path) -> dict[str, str]:
    return {path.name: path.read_text() for path in folder.iterdir()}


class Samples:
    def __init__(self) -> None:
        self.texts: dict[str, str] = {}
        self.stored: dict[str, bytes] = {}

    def store(self, name: str, content: str | bytes) -> None:
        self.stored[name] = content.encode() if isinstance(content, str) else content

    def add(self, name: str, text: str) -> None:
        self.texts[re.sub(r" -*", "-", name)] = text

    def add_json(self, name: str, value: Any) -> None:
        """Adds to the list under that name, unless the list already shows all that this does."""
        name = re.sub(r" -*", "-", name) + ".json"
        earlier = json.loads(self.texts.get(name, "[]"))
        if not set(promises.of_json([value])) <= set(promises.of_json(earlier)):
            lines = [json.dumps(item, ensure_ascii=False) for item in (*earlier, value)]
            self.texts[name] = "[\n" + ",\n".join(lines) + "\n]\n"

    def add_output(self, name: str, done: subprocess.CompletedProcess[str]) -> Any:
        output = json.loads(done.stdout)
        self.add_json(name, {"exit_status": done.returncode, "output": output})
        return output

    def write(self, release: Path, tour: str) -> None:
        printed = {name: text.encode() for name, text in self.texts.items()}
        for folder, files in ((release / tour, printed), (release / "stored", self.stored)):
            folder.mkdir(parents=True, exist_ok=True)
            for name, content in files.items():
                (folder / name).write_bytes(content)
