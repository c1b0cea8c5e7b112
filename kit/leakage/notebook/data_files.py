"""Find a data file when the path in a notebook belongs to another computer."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote


def is_ignored(name: str) -> bool:
    """Whether a file or folder is hidden or holds installed code, and so is not the user's work."""
    return name.startswith(".") or name in ("venv", "node_modules", "site-packages", "__pycache__")


@dataclass
class FileFinder:
    """Looks among the files `given` with --data, then in the notebook's folder or repository."""

    home: Path
    given: tuple[Path, ...]
    replaced: dict[str, Path] = field(default_factory=dict)

    def find(self, wanted: str) -> Path | None:
        """Return the file to read in place of a path or URL that could not be opened."""
        parts = re.split(r"[\\/]+", unquote(wanted.partition("?")[0]).casefold())
        found = [path for path in self.given if path.name.casefold() == parts[-1]]
        found = found or self._search(parts[-1])
        # A single --data file may have another name, but it cannot stand in for two files.
        is_free = all(old == wanted or new not in self.given for old, new in self.replaced.items())
        if not found and len(self.given) == 1 and is_free:
            found = list(self.given)
        if not found:
            return None

        def distance(path: Path) -> tuple[int, int]:
            shared_folders = {part.casefold() for part in path.parts} & set(parts)
            return -len(shared_folders), -len(os.path.commonpath([path, self.home]))

        self.replaced[wanted] = found[0] if len(found) == 1 else min(found, key=distance)
        return self.replaced[wanted]

    def _search(self, name: str) -> list[Path]:
        repositories = (f for f in (self.home, *self.home.parents) if (f / ".git").exists())
        found = []
        for folder, subfolders, files in os.walk(next(repositories, self.home)):
            subfolders[:] = sorted(each for each in subfolders if not is_ignored(each))
            found += [Path(folder, file) for file in files if file.casefold() == name]
        return found
