"""Downloading the NIPS 2003 data sets. Nothing else in the kit uses the network."""

from pathlib import Path

import pooch
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress

from kit.data.challenge import SPLITS
from kit.data.contests.nips import NIPS_NAMES, find_nips, load_nips
from kit.errors import InputError, did_you_mean
from kit.files import PathLike, written_whole

UCI = "https://archive.ics.uci.edu/static/public"
UCI_NUMBERS = dict(zip(NIPS_NAMES, range(167, 172), strict=True))
MAX_BYTES = 500 * 1024**2
TIMEOUT = 30  # seconds of silence


def address(name: str, mirror: str | None = None) -> str:
    """Where a set's zip is: at the UCI Machine Learning Repository, or under `mirror`."""
    if name not in UCI_NUMBERS:
        known = ", ".join(NIPS_NAMES)
        raise InputError(f"The sets are {known}, not {name!r}.{did_you_mean(name, NIPS_NAMES)}")
    if mirror is None:
        return f"{UCI}/{UCI_NUMBERS[name]}/{name}.zip"
    if not mirror.lower().startswith(("http://", "https://")):
        raise InputError(f"A mirror's address starts with http:// or https://, unlike {mirror!r}.")
    return f"{mirror.rstrip('/')}/{name}.zip"


def fetch_nips(name: str, folder: PathLike, *, mirror: str | None = None) -> Path:
    """Put `NAME.zip` in a folder, where `load_nips` finds it. It appears only once verified.

    A zip that is there already is verified and kept. Progress goes to standard error.
    """
    url, path, console = address(name, mirror), Path(folder, f"{name}.zip"), Console(stderr=True)
    if path.exists():
        if fault := _fault(name, path):
            raise InputError(f"{path} is there but unusable: {fault} Move it away, and try again.")
        console.out(f"{name}: already there, and verified", highlight=False)
        return path
    console.out(f"{name}: downloading {url}", highlight=False)
    try:
        with written_whole(path) as scratch:
            scratch.touch()  # so that a folder's fault is not taken for the network's
            _download(url, scratch, path, console)
            if fault := _fault(name, scratch):
                fault = fault.replace(str(scratch), "the download")
                raise InputError(f"{url} did not give a sound copy, so nothing was kept: {fault}")
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}. Choose another.") from None
    console.out(f"{name}: verified against its check-sums", highlight=False)
    return path


def _download(url: str, scratch: Path, path: Path, console: Console) -> None:
    columns = ("{task.description}", BarColumn(), DownloadColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal) as progress:
        meter = _Meter(progress, path.name)
        try:
            pooch.HTTPDownloader(meter, chunk_size=2**16, timeout=TIMEOUT)(url, str(scratch), None)
        except OSError as error:  # the errors of `requests` are among these
            if error.errno is not None:
                raise
            status = getattr(getattr(error, "response", None), "status_code", None)
            cause = f"the server answered {status}" if status else "the connection failed"
            raise InputError(
                f"Could not download {url}: {cause}. If you are offline, get the zip elsewhere and "
                f"save it as {path}, or give --mirror. The lessons also run without it, on "
                "simulated stand-ins."
            ) from None


def _fault(name: str, path: Path) -> str:
    """What is wrong with an archive; nothing if it is whole."""
    try:
        if name not in find_nips(path):
            return f"{path} has no {name}.param."
        data = load_nips(name, path)
    except InputError as error:
        return str(error)
    absent = [f"{name}_{split}.data" for split in SPLITS if split not in data.X]
    # The test labels were never public.
    absent += [f"{name}_{split}.labels" for split in ("train", "valid") if split not in data.y]
    return " ".join(f"{file} is absent." for file in absent)


class _Meter:
    """A Rich progress bar with the methods that pooch calls, which also bounds the download."""

    def __init__(self, progress: Progress, name: str):
        self.progress, self.task = progress, progress.add_task(name, total=None)
        self.name, self.total, self.done = name, 0, 0

    def update(self, n_bytes: int) -> None:
        self.done += n_bytes
        if self.done > MAX_BYTES:
            raise InputError(f"{self.name} runs past {MAX_BYTES:,} bytes, so it is not that set.")
        self.progress.update(self.task, completed=self.done, total=self.total or None)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        """The bar ends with its `Progress`."""
