"""A table gives the same frame however it was saved, and bad input gets a clear message."""

import datetime as dt
import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from kit.data import read_table
from kit.data.columns import as_dates, as_numbers
from kit.data.reader import formats
from kit.errors import InputError

CLEAN = (
    "id,visit,dose,count,site\n"
    "007,2024-01-31,1234.5,3,Zürich\n"
    "07,2024-02-01,-2.25,4,Genève\n"
    "7,2024-03-15,,5,Zürich\n"
)
EXPECTED = pd.DataFrame(
    {
        "id": ["007", "07", "7"],
        "visit": pd.to_datetime(["2024-01-31", "2024-02-01", "2024-03-15"]).as_unit("us"),
        "dose": [1234.5, -2.25, np.nan],
        "count": [3, 4, 5],
        "site": ["Zürich", "Genève", "Zürich"],
    }
)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def dated(*dates):
    text = CLEAN
    for old, new in zip(["2024-01-31", "2024-02-01", "2024-03-15"], dates, strict=True):
        text = text.replace(old, new)
    return text


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",,", ",NA,").replace(",", "   ").replace("\n", " \n "),
    "decimal comma": GERMAN,
    "thousands points": GERMAN.replace("1234,5", "1.234,5"),
    "thousands spaces": GERMAN.replace("1234,5", "1\xa0234,5"),
    "thousands commas": CLEAN.replace("1234.5", '"$1,234.5"'),
    "brackets": CLEAN.replace("-2.25", "(2.25)"),
    "units in cells": CLEAN.replace(",3,", ",3 ml,")
    .replace(",4,", ",4 ml,")
    .replace(",5,", ",5 ml,"),
    "whole numbers with a point": CLEAN.replace(",3,", ",3.0,"),
    "minus sign": CLEAN.replace("-2.25", "−2.25"),
    "question mark": CLEAN.replace(",,", ",?,"),
    "spaces": CLEAN.replace(",", " , ").replace(" Genève", ' "Genève"'),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": "Visits, 2024\n\n" + CLEAN,
    "padded title": "Visits,,,,\nRows:,3,,,\n,,,,\n" + CLEAN,
    "sep line": "sep=;\n" + GERMAN,
    "units": CLEAN.replace("site\n", "site\n,,mg,n,\n"),
    "blank rows": CLEAN.replace("\n07", "\n\n  \n,,,,\n07") + ",,,,\n\n",
    "total": CLEAN + "Total,,1232.25,12,\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "decomposed accent": CLEAN.replace("ü", "u\u0308", 1),
    "day first": dated("31/01/2024", "01/02/2024", "15/03/2024"),
    "month first": dated("1/31/24", "2/1/24", "3/15/24"),
    "month names": dated("31 Jan 2024", "1-Feb-2024", '"March 15, 2024"'),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, way):
    pd.testing.assert_frame_equal(read(SAVED[way]), EXPECTED)


def test_parquet_and_zip(tmp_path):
    EXPECTED.astype({"site": "category"}).to_parquet(tmp_path / "t.parquet")
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("data/t.csv", CLEAN)
        archive.writestr("__MACOSX/data/._t.csv", "junk")
        archive.writestr("README.txt", "About")
    for name in ("t.parquet", "t.zip"):
        pd.testing.assert_frame_equal(read_table(tmp_path / name), EXPECTED)
    assert read_table(tmp_path / "t.parquet", text=["count"])["count"].tolist() == ["3", "4", "5"]
    with zipfile.ZipFile(tmp_path / "t.zip", "a") as archive:
        archive.writestr("other.csv", CLEAN)
    with pytest.raises(InputError, match="2 tables"):
        read_table(tmp_path / "t.zip")


def test_workbook_with_a_cover_sheet_and_padded_ids(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    page = book.create_sheet("Visits")
    page.append(["Visits in 2024"])
    page.append(list(EXPECTED))
    page.append(["007", dt.datetime(2024, 1, 31), 1234.5, 3, "Zürich"])
    page.append(["07", dt.date(2024, 2, 1), -2.25, 4.0, "Genève"])
    page.append([7, dt.datetime(2024, 3, 15), None, 5, "Zürich"])
    book.save(tmp_path / "t.xlsx")
    frame = read_table(tmp_path / "t.xlsx")
    pd.testing.assert_frame_equal(frame, EXPECTED)
    assert "--sheet" in frame.attrs["notes"][0]
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.xlsx", sheet="visits"), EXPECTED)
    with pytest.raises(InputError, match="Did you mean 'Visits'"):
        read_table(tmp_path / "t.xlsx", sheet="Vists")


def test_no_digit_is_lost(read):
    frame = read("A ,b,c\n1.10,12345678901234567890,1\n1.1,12345678901234567891,2\n", text=["a"])
    assert frame["A"].tolist() == ["1.10", "1.1"]
    assert frame["b"].tolist() == ["12345678901234567890", "12345678901234567891"]
    assert frame["c"].dtype == "int64"


def test_floats_are_exact(read):
    values = np.random.default_rng(0).normal(size=300) * 10.0 ** np.arange(-150, 150)
    assert read("x,y\n" + "".join(f"{v},1\n" for v in values))["x"].tolist() == values.tolist()


def test_a_late_word_among_numbers_is_named(read):
    frame = read("x,y\n" + "0.5,1\n" * 500 + "about 2,1\n")
    with pytest.raises(InputError, match="'about 2' in row 501"):
        as_numbers(frame["x"])


def test_ambiguous_cells_wait_for_their_option(read):
    content = "day;x\n01/02/2024;1,234\n03/04/2024;5,678\n"
    frame = read(content)
    with pytest.raises(InputError, match="--day-first"):
        as_dates(frame["day"])
    with pytest.raises(InputError, match="--decimal"):
        as_numbers(frame["x"])
    assert read(content, day_first=True, decimal=",").iloc[0].tolist() == [
        pd.Timestamp("2024-02-01"),
        1.234,
    ]
    assert read(content, day_first=False, decimal=".").iloc[0].tolist() == [
        pd.Timestamp("2024-01-02"),
        1234,
    ]


def test_other_columns_settle_the_decimal_mark(read):
    assert read("a;b\n1.234;0,5\n")["a"].tolist() == [1234]
    assert read("a;b\n1.234;0.5\n")["a"].tolist() == [1.234]


def test_headers(read):
    assert list(read("1,2\n3,4\n", header=False)) == ["1", "2"]
    assert list(read(",a,a\n0,1,2\n1,3,4\n")) == ["column 1", "a", "a (3)"]
    assert list(read("name,2019,2020\nx,1,2\ny,3,4\n")) == ["name", "2019", "2020"]
    assert list(read('"a" "b"\n"r1" 1 2\n"r2" 3 4\n')) == ["column 1", "a", "b"]
    assert read("a,b\nNone,x\nNA,y\n")["a"].isna().tolist() == [False, True]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_text_that_is_unlike_prose_is_decoded(read, encoding):
    for cells in (["é"], ["ñ", "£x", "ñ", "€x"] * 9):
        text = "a;b\n" + "".join(f"{cell};{cell}\n" for cell in cells)
        assert read(text.encode(encoding))["a"].tolist() == cells


def test_a_named_encoding(read):
    assert read("a,b\nМосква,1\n".encode("cp1251"), encoding="cp1251")["a"][0] == "Москва"


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        ("a,b\n", {}, "no rows"),
        ("a,b\n1,2\n3,4,5\n6,7\n", {}, "line 3 has 3 cells.* --skip 3"),
        ('a,b\n1,2\n3,"x\n5,6\n7,8\n', {}, "quote opens on line 3"),
        pytest.param(
            gzip.compress(CLEAN.encode())[:-9],
            {"extension": ".gz"},
            "cannot unpack",
            id="gzip cut short",
        ),
        (b"\xd0\xcf\x11\xe0 old", {"extension": ".xls"}, "cannot be read as a workbook"),
        (b"PAR1\x15 cut off", {"extension": ".parquet"}, "cannot be read as Parquet"),
        (bytes(range(256)) * 9, {}, "not text"),
        (CLEAN, {"encoding": "klingon"}, "--encoding"),
        (CLEAN, {"separator": "::"}, "--separator"),
        (CLEAN, {"decimal": ";"}, "--decimal"),
        (CLEAN, {"skip": "3-1"}, "--skip takes line numbers"),
        (CLEAN, {"skip": [0]}, "--skip takes line numbers"),
        (CLEAN, {"skip": "1-999999999999"}, "empty"),
    ],
)
def test_bad_input_gets_a_message(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_missing_and_oversized_files(read, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="cannot read"):
        read_table(tmp_path)
    monkeypatch.setattr(formats, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="holds over"):
        read(gzip.compress(b"1,2\n" * 1000), ".csv.gz")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("titanic3.csv", {}),
        ("bank-additional.csv", {"sep": ";"}),
        ("parkinsons.csv", {}),
        ("heart_four_hospitals.csv", {"na_values": "?"}),
        ("musk_clean1.data", {"header": None}),
        ("Telco-Customer-Churn.csv", {"na_values": " "}),
    ],
)
def test_real_tables_agree_with_pandas(real_data, name, options):
    path = real_data / "tables" / name
    ours, theirs = read_table(path, header="header" not in options), pd.read_csv(path, **options)
    assert ours.shape == theirs.shape
    np.testing.assert_allclose(ours.select_dtypes("number"), theirs.select_dtypes("number"))
