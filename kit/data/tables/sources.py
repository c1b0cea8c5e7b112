"""From a file of any kind to UTF-8 bytes of delimited text."""

import csv
import gzip
import io
import re
import warnings
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import Any

from charset_normalizer import from_bytes

from kit.errors import InputError, did_you_mean

MAX_BYTES = 8 * 2**30
_USUAL_ENCODINGS = ["utf_16", "utf_32", "utf_16_le", "utf_16_be", "cp1252"]
_TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".data", ".dat", ".xlsx", ".parquet"}


def unpacked(path: Path, notes: list[str]) -> bytes:
    """The file's bytes, out of their gzip or zip. The content decides, not the file's name."""
    _check_size(path.stat().st_size)
    data = path.read_bytes()
    try:
        if data.startswith(b"\x1f\x8b"):
            whole = io.BytesIO()
            with gzip.open(io.BytesIO(data)) as stream:
                while block := stream.read(2**24):
                    whole.write(block)
                    _check_size(whole.tell())
            return whole.getvalue()
        if data.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                _check_size(sum(member.file_size for member in archive.infolist()))
                if {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist()):
                    member = _only_table(archive.namelist())
                    notes.append(f"Read {member!r} from the archive.")
                    return archive.read(member)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"cannot unpack it ({error}). Copy or export it again.") from None
    return data


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it holds over {MAX_BYTES / 2**30:g} GB. Use a sample of its patients.")


def _only_table(names: list[str]) -> str:
    files = [name for name in names if not re.search(r"/$|(^|/)(\.[^./]|__MACOSX)", name)]
    tables = [name for name in files if PurePosixPath(name).suffix.lower() in _TABLE_SUFFIXES]
    tables = tables or files
    if len(tables) != 1:
        listed = ", ".join(map(repr, tables[:5]))
        raise InputError(
            f"the archive holds {len(tables)} tables ({listed}). Unpack the one meant."
        )
    return tables[0]


def as_utf8(data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    """Text in UTF-8, without a byte-order mark or the NULs that pad fixed-width exports."""
    if encoding is None and not _is_utf8(data):
        match = from_bytes(data, cp_isolation=_USUAL_ENCODINGS, threshold=0.5).best()
        if match is None:
            raise InputError(
                "it is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding with "
                "--encoding, or save it as CSV, xlsx or Parquet."
            )
        encoding = match.encoding
        name = encoding.replace("cp", "Windows-").replace("utf_", "UTF-").replace("_", " ")
        notes.append(f"Read as {name} text; if letters look wrong, give --encoding.")
    if encoding is not None:
        try:
            data = data.decode(encoding).encode()
        except LookupError:
            raise InputError(f"--encoding {encoding} is unknown. Try utf-8 or cp1252.") from None
        except UnicodeError:
            raise InputError(f"it is not {encoding} text. Try another --encoding.") from None
    return data.removeprefix(b"\xef\xbb\xbf").replace(b"\0", b"")


def _is_utf8(data: bytes) -> bool:
    if b"\0" in data[:4]:  # UTF-16 without a mark is valid UTF-8 as well
        return False
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeDecodeError:
        return False


def sheet_as_csv(data: bytes, sheet: str | None, notes: list[str]) -> bytes:
    """One sheet of a workbook as CSV, so that the same rules apply to both."""
    import openpyxl

    out = io.StringIO()
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which we don't read
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            for page in book.worksheets:
                page.reset_dimensions()  # some programs state them wrongly
            page = _choose_sheet(book.worksheets, sheet, notes)
            csv.writer(out).writerows([_cell_text(cell) for cell in row] for row in page.rows)
    except InputError:
        raise
    except (OSError, KeyError, ValueError, SyntaxError, zipfile.BadZipFile, zlib.error):
        raise InputError("it is no readable xlsx workbook. Save it as xlsx or CSV.") from None
    return out.getvalue().encode()


def _choose_sheet(pages: list[Any], sheet: str | None, notes: list[str]) -> Any:
    titles = [page.title for page in pages]
    listed = ", ".join(map(repr, titles))
    if sheet is not None:
        for page in pages:
            if page.title.strip().casefold() == sheet.strip().casefold():
                return page
        if sheet.isdecimal() and 1 <= int(sheet) <= len(pages):
            return pages[int(sheet) - 1]
        raise InputError(f"no sheet {sheet!r} among {listed}.{did_you_mean(sheet, titles)}")

    def rows_of_a_table(page: Any) -> int:
        rows = page.iter_rows(max_row=30, values_only=True)
        return sum(sum(cell is not None for cell in row) > 1 for row in rows)

    # A cover sheet has few such rows. Among full sheets the first wins.
    page = max([page for page in pages if page.sheet_state == "visible"], key=rows_of_a_table)
    if len(pages) > 1:
        notes.append(f"Read the sheet {page.title!r} of {listed}; --sheet picks another.")
    return page


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if type(value) is int and set(cell.number_format or "") == {"0"}:
        return str(value).zfill(len(cell.number_format))  # an ID shown as 007
    return "" if value is None else str(value)
