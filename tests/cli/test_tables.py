"""Inputs from tables of text, as programs and spreadsheets save them."""

from pathlib import Path

import pytest
from cli_support import BAD_FILE, echo, failure, report, tensor, values
from onnx import TensorProto

ROWS = [[1.5, -2, 3], [4, 5.25, 6000]]


def rows_from(contents, *options):
    Path("x.csv").write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return echo(tensor("x", ["rows", 3])), "x.csv", *options


@pytest.mark.parametrize(
    "contents",
    [
        "1.5,-2,3\n4,5.25,6000",
        "\ufeff1.5,-2,3\r\n4,5.25,6e3\r\n\r\n",
        "1.5,-2,3\r4,5.25,6000\r",
        "a,b,c\n1.5, -2, 3\n,,\n4, 5.25, 6000\n",
        '"a","b,\nb","c"\n"1.5","-2","3"\n"4","5.25","6,000"\n',
        "a;b;c\n1,5;-2;3\n4;5,25;6.000\n",
        "1,5;-2;3\n4;5,25;6\u202f000\n",
        "sep=;\n1.5;-2;3\n4;5.25;6000\n",
        "1.5\t−2\t3\n4\t5.25\t6000\n".encode("utf-16"),
        "# saved by savetxt\n1.5e0 -2.0e0   3\n  4 5.25 6.0e+03\n",
        "Measurements,,\n\na,b,c\n1.5,-2,3\n4,5.25,6000\n",
        ",a,b,c\n0,1.5,-2,3\n1,4,5.25,6000\n",
        ",0,1,2\n0,1.5,-2,3\n1,4,5.25,6000\n",
        "1.5,-2,3,\n4,5.25,6000,\n",
        "größe,b,c\n1.5,-2,3\n4,5.25,6000\n".encode("cp1252"),
    ],
)
def test_every_usual_spelling_gives_the_same_rows(contents):
    assert values(*rows_from(contents)) == ROWS


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "no rows"),
        ("a,b,c\n", '"a" is not a number'),
        ("1,2,3\n4,5\n6,7,8\n", "line 2 has 2 cells, and the first row 3"),
        ("1,2,3\n4,,6\n", "line 2, column 2: the cell is empty"),
        ("1,two,3\n4,5,6\n", 'line 1, column 2: "two" is not a number'),
        ("NA,NA,NA\n4,5,6\n", 'line 1, column 1: "NA" is not a number'),
        ("1,5;2;3\n4;5.25;6\n", '"5.25" is not a number where the decimal mark is a comma'),
        ('1,2,3\n4,"5,6\n', "line 2: a quote never ends"),
        ("a,b,c,label\n1,2,3,0\n", "takes float32[rows,3], and this has the shape [1,4]"),
    ],
)
def test_a_faulty_table_is_refused_with_the_place(contents, message):
    assert message in failure(BAD_FILE, "run", *rows_from(contents))


def test_a_mark_that_may_separate_thousands_needs_an_option():
    contents = "1,234;2;3\n"
    assert "--decimal" in failure(BAD_FILE, "run", *rows_from(contents))
    assert values(*rows_from(contents, "--decimal", "comma")) == [[1.234, 2, 3]]
    assert values(*rows_from(contents, "--decimal", "point")) == [[1234, 2, 3]]


def test_a_first_row_that_may_number_the_columns_needs_an_option():
    contents = "0,1,2\n7,8,9\n"
    assert "--header" in failure(BAD_FILE, "run", *rows_from(contents))
    assert values(*rows_from(contents, "--header", "yes")) == [[7, 8, 9]]
    assert values(*rows_from(contents, "--header", "no")) == [[0, 1, 2], [7, 8, 9]]


def test_columns_go_to_the_inputs_that_they_name():
    model = echo(tensor("city", ["n", 1], TensorProto.STRING), tensor("age", ["n"]))
    Path("x.csv").write_text('Age,note,city\n30,x,"Paris, ""TX"""\n41,y,Łódź\n', encoding="utf-8")
    city, age = report("run", model, "x.csv")["outputs"]
    assert city["values"] == [['Paris, "TX"'], ["Łódź"]]
    assert age["values"] == [30, 41]

    Path("x.csv").write_text("age,town\n30,Paris\n")
    assert 'no column "city"' in failure(BAD_FILE, "run", model, "x.csv")


def test_columns_may_be_chosen_and_ordered_by_name():
    contents = "c,label,a,b\n3,cat,1.5,-2\n6000,dog,4,5.25\n"
    assert values(*rows_from(contents, "--columns", "a,b,c")) == ROWS
    assert 'no column "d"' in failure(BAD_FILE, "run", *rows_from(contents, "--columns", "a,b,d"))


def test_a_table_of_text_needs_an_option_unless_its_header_names_the_input():
    model = echo(tensor("x", ["n"], TensorProto.STRING))
    Path("x.csv").write_text("review\nvery good\n")
    assert "--header" in failure(BAD_FILE, "run", model, "x.csv")
    assert values(model, "x.csv", "--header", "yes") == ["very good"]


def test_each_row_fills_one_example_of_any_rank():
    Path("x.csv").write_text("1,2,3,4\n5,6,7,8\n")
    assert values(echo(tensor("x", ["n", 2, 2])), "x.csv") == [[[1, 2], [3, 4]], [[5, 6], [7, 8]]]


def test_a_text_file_gives_a_string_for_each_line():
    Path("x.txt").write_bytes(b"one, two\r\nthree\r\n\r\n")
    assert values(echo(tensor("x", ["n"], TensorProto.STRING)), "x.txt") == ["one, two", "three"]
