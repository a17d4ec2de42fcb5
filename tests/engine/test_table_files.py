import datetime
import gzip
import io
import os
import threading
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import causalprism as cp
from causalprism.formats.tables.writing import table_to_csv, table_to_xlsx

CLEAN = "A,B,Größe\nNone,1,x y\nNA,2,z\nNone,1,z\n"
CELLS = [["None", "1", "x y"], ["NA", "2", "z"], ["None", "1", "z"]]


def read(text, name="rows.csv"):
    return cp.read_table(cp.Upload(name, text if isinstance(text, bytes) else text.encode()))


def cells(table):
    return [[cell.strip() for cell in row] for _, row in table.text_rows()[1:]]


def workbook(*rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Cells")
    for row in rows:
        sheet.append(row)
    book.save(file)
    return file.getvalue()


SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces after": CLEAN.replace(",", ", ").replace("x y", '"x y"'),
    "spaces alone": CLEAN.replace(",", "  ").replace("x y", '"x y"'),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Plate 4\nExported,today\n\n" + CLEAN,
    "padded title": "Plate 4,,\n,,\n" + CLEAN,
    "comments": "# one, two, three\n" + CLEAN + "# end\n",
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "blank lines": CLEAN.replace("\n", "\n  \n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "header repeated": CLEAN.replace("NA,", "A,B,Größe\nNA,"),
    "footer": CLEAN + "\nSource: the second plate reader\n",
    "totals": CLEAN + "Total,4,\n",
    "statistics": CLEAN + "Mean,1.3,\nSD,0.6,\n",
    "markdown": "".join(
        f"|{row}|\n"
        for row in CLEAN.replace("\n", "\n---,---,---\n", 1).replace(",", "|").split("\n")
        if row
    ),
    "xlsx": workbook(["Plate 4"], [], ["A", "B", "Größe"], *[[a, int(b), c] for a, b, c in CELLS]),
    "parquet": pd.DataFrame(CELLS, columns=["A", "B", "Größe"]).astype({"B": float}).to_parquet(),
}


@pytest.mark.parametrize("way", SAVED)
def test_the_way_of_saving_changes_nothing(way):
    table = read(SAVED[way])
    assert table.columns == ("A", "B", "Größe")
    assert cells(table) == CELLS


def test_row_names_do_not_shift_the_columns():
    for text in ('"A" "B"\n"1" x y\n"2" x z\n', ",A,B\n0,x,y\n1,x,z\n", "A\tB\n1\tx\ty\n2\tx\tz\n"):
        assert list(read(text).cells("B")) == ["y", "z"]


def test_lines_count_titles_gaps_and_cells_that_span_lines():
    table = read('Title\n\nA,B\nx,"two\nlines"\n\nx,y\n')
    assert [table.place(0), table.place(1)] == ["line 4", "line 7"]
    assert read(SAVED["xlsx"]).place(0) == "row 4"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="There are no named pipes here.")
@pytest.mark.parametrize("reader", [cp.read_table, cp.read_graph, cp.read_problem])
def test_a_pipe_is_read_once(reader, tmp_path):
    os.mkfifo(pipe := tmp_path / "edges")
    threading.Thread(target=pipe.write_text, args=["from,to\nA,B\nB,C\nC,D\n"]).start()
    found = reader(pipe)
    assert len(getattr(found, "network", found)) == (3 if reader is cp.read_table else 4)


def test_a_first_row_of_numbers_is_no_header():
    table = read("0.5,-1\n2,3e2\n")
    assert (table.has_header, table.columns) == (False, ("0", "1"))
    assert list(table.numbers("1")) == [-1, 300]


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1234.5,a\n -0.25 ,a\nNA,a\n",
        "x;y\n1234,5;a\n−0,25;a\n;a\n",
        "x;y\n1.234,5;a\n-0,25;a\n#N/A;a\n",
        'x,y\n"1,234.5",a\n-2.5E-01,a\nnan,a\n',
        "x\ty\n1 234,5\ta\n-,25\ta\n\ta\n",
        "x\n1234,5\n-0,25\nNA\n",
    ],
)
def test_numbers(text):
    np.testing.assert_array_equal(read(text).numbers("x"), [1234.5, -0.25, np.nan])


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("x;y\n1.216;0,5\n2.000;1,25\n", [1216, 2000]),
        ("x\ty\n1.216\t0,5\n2.000\t1,25\n", [1216, 2000]),
        ("x;y\n1.216;a\n986;b\n", [1216, 986]),
        ("x;y\n1.216;0.5\n986;1.25\n", [1.216, 986]),
        ("x;y\n1.216;a\n2.000;b\n", [1.216, 2]),
        ("x;y\n1.25;0,5\n2.125;1,25\n", [1.25, 2.125]),
        ("x;y\n1,216;a\n2,000;b\n", [1.216, 2]),
        ("x\ty\n1,216\t0,5\n2,000\t1,25\n", [1.216, 2]),
    ],
)
def test_the_other_columns_settle_whether_a_mark_is_decimal(text, numbers):
    assert read(text).numbers("x").tolist() == numbers


def test_dates_in_a_workbook_stay_dates():
    table = read(workbook(["day", "x"], [datetime.date(2024, 2, 1), 1.5]))
    assert table.cells("day").iloc[0] == pd.Timestamp("2024-02-01")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n1,2\n3", "Line 4 has 1 cell.* cut short"),
        ("x,y\n1,2\n1,2\n3,4,5\n", "Line 4 has 3 cells"),
        ('x,y\n1,2\n3,"4', "Line 3 has a quotation mark"),
        ('x,y\n1,"2\n3,4\n5,6\n', "Line 2 has a quotation mark"),
        ("x,y\n1,2\nten,2\n", "line 3: column x holds 'ten'"),
        ('x,y\n"1,234",2\n', "line 2: .* decimals or thousands"),
        ("x;y\n1,234;2.5\n", "line 2: .* decimals or thousands"),
        ("x,x\n1,2\n", "more than one column named x"),
        ("x,y\n", "no rows"),
        ("", "empty"),
        ("network n {\n}\n", "not a table"),
        (SAVED["xlsx"][:-50], "cut short"),
        (SAVED["parquet"][:-50], "cut short"),
        (SAVED["gzip"][:-5], "cut short"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_refusals(text, message):
    with pytest.raises(cp.InputError, match=message):
        read(text).numbers("x")


def test_written_text_is_never_a_formula():
    frame = pd.DataFrame({"=A": ["=1+1", "@x", "-1", "<script>"], "w": [-0.5, np.nan, 1, 2]})
    assert list(read(table_to_csv(frame)).cells("'=A")) == ["'=1+1", "'@x", "-1", "<script>"]
    sheet = openpyxl.load_workbook(io.BytesIO(table_to_xlsx(frame))).active
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [
        (text, "s") for text in ["=A", *frame["=A"]]
    ]
    assert [cell.value for cell in sheet["B"]] == ["w", -0.5, None, 1, 2]


@pytest.mark.parametrize("write", [table_to_csv, table_to_xlsx])
@given(st.lists(st.text("ab=+,;\" '1é\n", min_size=1).filter(str.strip), min_size=1, max_size=5))
def test_written_states_read_back(write, texts):
    states = list(dict.fromkeys(text.strip() for text in texts))
    network = cp.Network([cp.Node(n, states, cpd=[1 / len(states)] * len(states)) for n in "XY"])
    upload = cp.Upload("rows", write(pd.DataFrame({"X": states, "Y": states[::-1]})))
    rows = cp.match_tables(network, upload).observations().mixed
    assert list(rows.codes["X"]) == list(range(len(states)))


def test_rows_may_omit_a_last_column_that_is_mostly_blank():
    assert list(read("A,B,notes\nx,y\nx,z\nx,y,odd\n").cells("notes")) == ["", "", "odd"]


@pytest.mark.parametrize("late", [[], ["rare", None, "low", "rarer", "rare"]])
def test_texts_that_first_show_late_in_a_long_column_are_found(late):
    cells = pd.Series(["low", "high"] * 6000 + late, dtype="string")
    positions, texts = cp.read_table(cells.to_frame("A")).distinct("A")
    expected, values = pd.factorize(cells)
    assert (positions.tolist(), texts) == (expected.tolist(), list(values))


def test_a_lone_header_over_an_empty_line_has_no_rows():
    with pytest.raises(cp.InputError, match="no rows"):
        cp.read_table(cp.Upload("t.csv", b"x\n\n"))


DIARIES = Path(__file__).parent / "cases" / "diaries"


def test_the_short_first_rows_of_a_monitors_export_are_padded():
    text = (
        "n,kind,level,sensor\n1,name,\n2,device,\n" + "3,reading,100,G6\n" * 20 + "4,reading,Low,G6"
    )
    assert list(read(text).numbers("level")[[2, -1]]) == [100, 100]


def test_a_title_of_several_cells_is_no_header():
    table = cp.read_table(DIARIES / "libre.csv")
    assert (table.columns[0], len(table.columns), table.place(0)) == ("Device", 8, "line 3")


@pytest.mark.parametrize("title", ["Study,Site A", "Exported,2024-03-01", "Plate,4"])
@pytest.mark.parametrize("body", ["1.5,20\n2.5,30\n", "low,yes\nhigh,no\n"])
def test_a_title_as_wide_as_the_table_is_no_header(title, body):
    table = read(f"{title}\nA,B\n{body * 12}")
    assert (table.columns, len(table)) == (("A", "B"), 24)


@pytest.mark.parametrize("first", ["S1,Low", "S1,NA", "<LOD,<LOD", "rare,5"])
def test_an_odd_first_row_does_not_unseat_the_header(first):
    table = read(f"who,level\n{first}\n" + "".join(f"S{n},{n}\n" for n in range(2, 9)))
    assert (table.columns, len(table)) == (("who", "level"), 8)


@pytest.mark.parametrize(
    "text", ["Ann,34\nBo,28\nCy,51\n", "yes,low\nno,low\nyes,high\n", "S1,2.5\nS2,3\nS3,1\n"]
)
def test_with_no_header_the_first_row_is_kept(text):
    assert (read(text).has_header, len(read(text))) == (False, 3)
    assert len(cp.read_table(DIARIES / "no-header.csv")) == 48


@pytest.mark.parametrize("header", ["", "name,treatment\n", "ID,placebo\n"])
def test_a_column_of_names_does_not_make_the_first_row_a_header(header):
    names = ["Sid", "Ann", "Bo", "Cy", "Di", "Ed", "Flo", "Gus"]
    body = "".join(map("{},{}\n".format, names, ["treatment", "placebo"] * 4))
    assert (read(header + body).has_header, len(read(header + body))) == (bool(header), 8)


def sheets(**contents):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, (rows, far) in contents.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        if far:
            sheet[far] = "note"
    book.save(file)
    return cp.Upload("book.xlsx", file.getvalue())


TREATED, CONTROL = [["A"], *[["x"]] * 40, ["y"]], [["A"], ["x"], ["y"], ["y"]]


def test_the_user_chooses_between_two_sheets_of_data():
    book, graph = sheets(treated=(TREATED, ""), control=(CONTROL, "")), nx.DiGraph({"A": []})
    with pytest.raises(cp.InputError, match=r"Pass sheet='treated' or sheet='control'"):
        cp.match_tables(graph, book, book)
    with pytest.raises(cp.InputError, match="baseline_sheet='control'"):
        cp.match_tables(graph, book, book, sheet="treated")
    with pytest.raises(cp.InputError, match="very same rows"):
        cp.match_tables(graph, book, book, sheet="treated", baseline_sheet="treated")
    with pytest.raises(cp.InputError, match="no sheet 'ctl'"):
        cp.read_table(book, sheet="ctl")
    read = cp.match_tables(graph, book, book, sheet="treated", baseline_sheet="Control").readings()
    assert [one.columns[0].states for one in read] == [{"x": 1, "y": 2}, {"x": 40, "y": 1}]


@pytest.mark.parametrize("far", ["K300", "ZZ100000"])
def test_a_sheet_of_notes_does_not_beat_the_data(far):
    assert len(cp.read_table(sheets(notes=([["Read me"]], far), data=(TREATED, "")))) == 41


def test_a_far_cell_in_an_ods_file_is_refused():
    cell, file = '<table:table-cell office:value-type="float"/>', io.BytesIO()
    gap = '<table:table-row table:number-rows-repeated="99999"/>'
    far = f'<table:table-row><table:table-cell table:number-columns-repeated="700"/>{cell}'
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("content.xml", f"<table:table ><table:table-row>{cell}{gap}{far}")
    with pytest.raises(cp.InputError, match="empty cells before a stray one"):
        read(file.getvalue(), "far.ods")


def test_a_cell_far_from_the_table_is_named():
    with pytest.raises(cp.InputError, match="'data' reaches as far as XFD1000000"):
        cp.read_table(sheets(data=(TREATED, "XFD1000000")))


@pytest.mark.parametrize("name", ["again.csv", "again.xlsx"])
def test_a_table_that_was_read_can_be_written_beside_its_neighbours(name, tmp_path, monkeypatch):
    moved, replace = [], Path.replace
    monkeypatch.setattr(Path, "replace", lambda old, new: moved.append(old) or replace(old, new))
    cp.write_table(cp.read_table(read(CLEAN).frame), tmp_path / name)
    assert cells(cp.read_table(tmp_path / name)) == CELLS
    assert [draft.parent for draft in moved] == [tmp_path]  # so it inherits the folder's rights
    assert [path.name for path in tmp_path.iterdir()] == [name]


@given(st.lists(st.text("ab é\0", max_size=14), min_size=1, max_size=5), st.sampled_from([0, 3000]))
def test_a_long_column_keeps_each_rows_text(words, late):
    written = [words[0]] * late + words * 11_000
    halves = [pd.Series(part, dtype="string[pyarrow]") for part in (written[:77], written[77:])]
    codes, texts = cp.read_table(pd.concat(halves)[1:].to_frame("A")).distinct("A")
    assert np.array(texts, object)[codes].tolist() == written[1:]


@pytest.mark.parametrize(
    "units", ["minutes,grams", "s,kg", "(min),(mg/dL)", "Hours,beats per minute", ",grams"]
)
@pytest.mark.parametrize("expect", [(), ["dose"]])
def test_a_row_of_units_is_neither_the_header_nor_data(units, expect):
    text = f"time,dose\n{units}\n" + "".join(f"{n},{n}.5\n" for n in range(30))
    table = cp.read_table(cp.Upload("rows.csv", text.encode()), expect=expect)
    assert (table.columns, len(table), table.place(0)) == (("time", "dose"), 30, "line 3")
    assert "units" in table.notes[0]


@pytest.mark.parametrize(
    "rows",
    ["time,dose\nticks,scoops", "start time,dose given\nticks,scoops", "a b,c\nminutes,scoops"],
)
def test_two_rows_that_could_each_be_the_header_are_refused(rows):
    with pytest.raises(cp.InputError, match="could be the header"):
        read(f"{rows}\n" + "1,2.5\n2,3.5\n" * 9)


@pytest.mark.parametrize(
    "text",
    [
        "Instrument,FACS\nOperator,Ann\n\nx,y\n{}",
        "Rate,100\nGain,2\nx,y\n{}",
        "# x,y\n{}",
        "x,y\n---,---\n{}",
    ],
)
@pytest.mark.parametrize("separator", ", ")
def test_the_header_is_found_under_an_instruments_settings(text, separator):
    table = read(text.format("1.5,20\n2.5,30\n" * 9).replace(",", separator))
    assert (table.columns, list(table.numbers("y"))) == (("x", "y"), [20, 30] * 9)


def test_a_rare_word_makes_no_header_but_rising_numbers_do():
    assert len(read("maybe,3.5\n" + "yes,2.5\nno,1.5\n" * 9)) == 19
    assert read("gene,0,6,24\n" + "g1,0.5,2.1,3.3\n" * 9).columns == ("gene", "0", "6", "24")


@pytest.mark.parametrize("spelling", ["{}%", "${}", "{} mg", "{} €"])
def test_numbers_that_share_a_unit(spelling):
    cells = [spelling.format(n + 0.5) for n in range(12)]
    assert list(read("x,y\n" + ",a\n".join([*cells, ""])).numbers("x")) == [*np.arange(12) + 0.5]
    with pytest.raises(cp.InputError, match="not a number"):
        read("x,y\n" + ",a\n".join([*cells, "0.3", ""])).numbers("x")
