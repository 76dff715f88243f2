import gzip
import io
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jmcode
from jmcode.analysis import reading
from jmcode.analysis.reading import ReadOptions, read_input

GENERATOR = np.random.default_rng(0)
WEATHER = GENERATOR.choice(["rain", "snow", "sun"], 60).tolist()
PHASES = GENERATOR.choice(["Landing Roll", "Climb", "0,5"], 60).tolist()
DIGITS = GENERATOR.choice(["0", "1"], 200).tolist()
PROTEIN = "".join(GENERATOR.choice(list("ACDEFGHIKLMNPQRSTVWY"), 90))
FRAGMENTS = [*'ab01,;\t \n\r">#-', "0,5", "NA", "ACGT"]
OPTIONS = [{}, {"symbols": "tokens"}, {"column": 1}, {"column": "a", "group": 2}, {"header": True}]


def read_sequences(data, symbols="auto", **options):
    """Return the labels of each sequence."""
    sequence, labels, *_ = read_input(data, ReadOptions(symbols, **options))
    states = [labels[sequence.alphabet.index(value)] for value in sequence.data]
    return [
        states[start:end] for start, end in zip([0, *sequence.ends], sequence.ends, strict=False)
    ]


def wrap_lines(text, line_end="\n"):
    return "".join(text[start : start + 60] + line_end for start in range(0, len(text), 60))


def format_table(delimiter, states, line_end="\n"):
    rows = [("id", "state", "day")] + [(day // 30, state, day) for day, state in enumerate(states)]
    quoted = (
        (f'"{cell}"' if delimiter in str(cell) else str(cell) for cell in row) for row in rows
    )
    return "".join(delimiter.join(row) + line_end for row in quoted)


def save_numbers(values, **options):
    file = io.StringIO()
    np.savetxt(file, values, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        ",".join(WEATHER),
        "; ".join(WEATHER) + ";;\n",
        "\t".join(WEATHER),
        "\ufeff" + "\r\n".join(WEATHER) + "\r\n",
        "\n\n" + "\n \n".join(WEATHER),
        ",,\n".join(WEATHER),
        ",".join(f'"{state}"' for state in WEATHER),
        "\n".join(["weather", *WEATHER]),
        "\r".join(["Days of rain, 2024", "", "weather", *WEATHER]),
        "weather\n" + " ".join(WEATHER),
        "\n".join(["sep=,", "Annual report", '""', "weather", *WEATHER]),
    ],
    ids=lambda text: repr(text[:14]),
)
def test_tokens_as_people_save_them(text):
    assert read_sequences(text, "tokens") == [WEATHER]


def test_header_overrides_the_detection():
    assert read_sequences("start\na\na", "tokens", header=False) == [["start", "a", "a"]]
    assert read_sequences("a\na\nb", "tokens", header=True) == [["a", "b"]]
    assert read_sequences("7\n1\n1", "tokens") == [["7", "1", "1"]]
    assert read_sequences("x,a\n1,a\n2,b", column=2, header=True) == [["a", "b"]]
    assert jmcode.analyze("start\na\na", "tokens").notes[0].endswith("--no-header prevents: start")


@pytest.mark.parametrize("missing", [",,", ", ,,", ",NA,", " NaN ", "\t\t", ',"",'])
def test_a_missing_token_ends_a_sequence(missing):
    assert read_sequences(f"a,b{missing}b,a", "tokens") == [["a", "b"], ["b", "a"]]


@pytest.mark.parametrize("text", ["a b\nb a", "\n".join(PHASES), format_table(",", WEATHER)])
def test_several_lines_of_several_tokens_are_refused(text):
    with pytest.raises(ValueError, match=r"--column NAME.*--column 1.*separate.*joined"):
        read_sequences(text, "tokens")


def test_lines_resolves_the_ambiguity():
    assert read_sequences("a b\nb a\n", "tokens", lines="separate") == [["a", "b"], ["b", "a"]]
    assert read_sequences("a b\nb a\n", "tokens", lines="joined") == [["a", "b", "b", "a"]]
    assert read_sequences("01\n10\n", lines="separate") == [["0", "1"], ["1", "0"]]


def test_tokens_across_chunks_in_numeric_order():
    analysis = jmcode.analyze("10 2 333 " * 300_000, "tokens", max_order=0)
    assert (analysis.alphabet, analysis.contexts[0].counts) == (("2", "10", "333"), (300_000,) * 3)


def test_rare_and_similar_states_are_reported():
    analysis = jmcode.analyze(
        " ".join(["fog", *WEATHER * 2, "Sun Sun caf\xe9 cafe\u0301"]), "tokens"
    )
    assert analysis.notes[0].endswith("only once: fog")
    assert analysis.notes[1].endswith("different states: Sun, sun")
    assert analysis.alphabet == ("Sun", "caf\xe9", "fog", "rain", "snow", "sun")


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("column", ["state", 2])
@pytest.mark.parametrize(
    "title", ["", "\ufeff", "Flights, by phase\r\n\r\n", "Flights||\r\n||\r\n"]
)
def test_a_column_of_a_table(delimiter, column, title):
    table = format_table(delimiter, PHASES, "\r\n").replace("\r\n1", "\r\n\r\n||\r\n1", 1)
    text = (title + table).replace("|", delimiter)
    assert read_sequences(text, column=column) == [PHASES]
    assert read_sequences(text, column=column, group=1) == [PHASES[:30], PHASES[30:]]


@pytest.mark.parametrize("column", ["phase", 1])
@pytest.mark.parametrize("states", [WEATHER, PHASES, ["0,5", "1,5", "0,5"], DIGITS])
def test_a_table_of_one_column(column, states):
    assert read_sequences("\n".join(["phase", *states]), column=column) == [states]


@pytest.mark.parametrize("options", [{"column": 1}, {"symbols": "tokens"}])
def test_only_a_title_lets_a_heading_follow_a_missing_value(options):
    assert read_sequences('Annual report\n""\nlevel\n1\n1', **options) == [["1", "1"]]
    assert read_sequences("state\nNA\nborn\nwell\nwell", **options) == [["born", "well", "well"]]


def test_white_space_inside_a_cell_is_normalized():
    assert read_sequences("s\na b\na\xa0b\n a  b ", column="s") == [["a b"] * 3]


def test_missing_cells_and_groups_end_sequences():
    table = "id,s\n1,a\n2,b\n1,b\n2,\n2,a\n1,NA\n1,a\n2,NaN\n1,a\n"
    assert read_sequences(table, column="s") == [["a", "b", "b"], ["a"], ["a"], ["a"]]
    assert read_sequences(table, column="s", group="id") == [["a", "b"], ["a", "a"], ["b"], ["a"]]
    assert read_sequences('s\na\n""\nb\n\nb\n', column="s") == [["a"], ["b", "b"]]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("0,5\n1,5\n", {"column": 1}, "decimal comma"),
        ("id,x\n1,0,5\n", {"column": "x"}, "line 2 has 3 cells"),
        ('id,x\n1,"a\n2,b\n', {"column": "x"}, "line 3 of the table"),
        ("x,x\n1,2\n", {"column": "x"}, "columns 1 and 2"),
        ("a,b\n1,2\n", {"column": 3}, "no column '3'"),
        ("id,x\n1,a\n,b\n", {"column": "x", "group": "id"}, "id is empty in 1"),
        ("", {"column": 1}, "no rows"),
        ("a", {"column": 0}, "number from 1"),
        ("0101".encode("utf-16"), {}, "UTF-16"),
        (save_numbers(np.eye(3)), {}, "ambiguous"),
        (gzip.compress(b"01" * 99, mtime=0)[:-9], {}, "damaged gzip"),
        ([[0, 1], 1], {}, "list of such sequences"),
        ([0, [1]], {}, "list of such sequences"),
        (np.arange(300), {}, "more than 256"),
    ],
)
def test_unreadable_input_is_refused_with_the_cause(text, options, message):
    with pytest.raises(ValueError, match=message):
        read_sequences(text, **options)


@pytest.mark.parametrize("filler", ["\n", " ", ",", " \n", "1"])
def test_a_long_run_needs_no_quadratic_scan(filler):
    """A quadratic scan of a million characters would exceed the suite's timeout."""
    for text in f"a\n{filler * 10**6}", f"a\na\n{filler * 10**6}x":
        assert read_sequences(text, "tokens", lines="joined")[0][0] == "a"


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=25), st.sampled_from(OPTIONS))
def test_any_text_is_read_or_refused(fragments, options):
    try:
        sequence, labels, *_ = read_input("".join(fragments), ReadOptions(**options))
    except ValueError as error:
        assert re.search("column|line|table|--", str(error))
    else:
        assert (max(sequence.ends, default=0), len(labels)) == (
            sequence.length,
            len(sequence.alphabet),
        )


def test_numbers_are_states():
    values = list(map(int, DIGITS))
    for options in {}, {"header": "coin flips"}, {"fmt": "%d"}:
        assert read_sequences(save_numbers(values, **options)) == [DIGITS]
    assert read_sequences(save_numbers(np.array([range(200), values]).T), column=2) == [DIGITS]
    assert read_sequences(save_numbers([0.5, np.nan, -2])) == [["0.5"], ["-2"]]
    assert read_sequences("step\n-1\n1\n10\n-1\n") == [["-1", "1", "10", "-1"]]


def test_layout_is_not_a_symbol():
    digits = "".join(DIGITS)
    wrapped = "\ufeff" + wrap_lines(digits, "\r\n")
    for text in (
        digits + "\n",
        wrapped,
        ",".join(digits),
        "\n".join(["x", *digits]),
        "Flips\n" + digits,
    ):
        assert read_sequences(text) == [DIGITS]
    assert read_sequences("0,1,,1") == [["0", "1"], ["1"]]
    assert read_sequences("0110\n01\n011\n") == [list("0110"), list("01"), list("011")]
    assert "count as symbols" in jmcode.analyze(wrap_lines(digits), "bytes").notes[0]


def test_bits_equal_their_unpacked_values():
    bits = np.array(DIGITS, np.uint8)
    packed = jmcode.analyze(np.packbits(bits).tobytes(), "bits", max_order=9)
    assert packed.candidates == jmcode.analyze(bits, max_order=9).candidates


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (">a\r\nACgt\r\nNNAC\r\n>b x\r\nG-T..A\r\n", ["ACGT", "AC", "GTA"]),
        ("Exported\n# remark\n>a\n;old comment\nACGU\n#x\nRU>b\nUU", ["ACGU", "U", "UU"]),
        (">a\n  1 acgtacgtac gtac\n", ["ACGTACGTACGTAC"]),
        (f">p\n{'--.'.join(PROTEIN)}*\n>q\nMKXL\n", [PROTEIN, "MK", "L"]),
        (wrap_lines("acgt" * 20 + "NN" + "TTG"), ["ACGT" * 20, "TTG"]),
    ],
)
def test_fasta(text, expected):
    assert list(map("".join, read_sequences(text))) == expected


def test_other_text_with_a_header_mark_is_not_fasta(make_prose):
    fastq = b"@r\n%s\n+\n>%s\n" % (b"ACGT" * 99, b"I" * 395)
    for data in b"> a quotation\n" + make_prose(3000), fastq, b">x\n" + b"0123456789" * 9:
        assert not read_input(data, ReadOptions()).read_as.startswith("residues")


def test_gzip_contents_are_read_within_the_limit(monkeypatch):
    archive = gzip.compress(b">a\nACGT\n") + gzip.compress(b">b\nGG\n")
    assert read_sequences(archive) == [list("ACGT"), list("GG")]
    assert jmcode.analyze(archive, "bytes").length == len(archive)
    monkeypatch.setattr(reading, "MAX_SYMBOLS", 1000)
    monkeypatch.setattr("jmcode.analysis.states.MAX_SYMBOLS", 1000)
    with pytest.raises(ValueError, match="more than 1,000 symbols"):
        read_sequences(gzip.compress(bytes(1 << 23)))


@pytest.mark.parametrize(
    "data",
    [
        [[2, 10], [], [10]],
        (np.array([2, 10]), [10]),
        [np.array([2, 10]), np.array([10])],
        [2, 10, None, float("nan"), 10],
        np.ma.masked_equal([2, 10, 0, 10], 0),
        ["2", "10", np.nan, "10"],
    ],
)
def test_lists_of_sequences_and_missing_values(data):
    assert read_sequences(data) == [["2", "10"], ["10"]]


@pytest.mark.parametrize("dtype", ["Int64", "category", "string", object, float])
def test_a_pandas_series_with_missing_values(dtype):
    series = pytest.importorskip("pandas").Series([2, 10, None, 10], [5, 6, 7, 8], object)
    sequences = read_sequences(series.astype(dtype))
    assert [list(map(float, sequence)) for sequence in sequences] == [[2, 10], [10]]
