"""Properties of the YAML reader, the templates and the expressions."""

import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from roofsweep.errors import SweepError
from roofsweep.study.document import parse_document
from roofsweep.study.expression import compile_expression
from roofsweep.study.template import fill_shell, fill_text, fill_words

TEXT = st.text(st.characters(exclude_categories=("Cs", "Cc")) | st.sampled_from(" '\"$`\\{}#;\n*"), max_size=12)
KEYS = st.text("abc_", min_size=1, max_size=4)
DATA = st.recursive(TEXT, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3))


@given(DATA)
def test_the_reader_gives_back_what_a_yaml_library_wrote(data):
    assert parse_document(Path("s.yaml"), yaml.safe_dump({"key": data})).data == {"key": data}


@given(st.text("ab:-[]{},&*!|>'\"#? \n\t\x07", max_size=25))
@settings(max_examples=500)
def test_any_text_is_read_or_refused_with_a_line(text):
    try:
        parse_document(Path("s.yaml"), text)
    except SweepError as error:
        assert 1 <= int(str(error).split(":")[1]) <= text.count("\n") + 1  # noqa: PT017


@given(TEXT)
def test_a_value_is_always_one_argument(value):
    assert fill_words("a {v} 'b {v}' {{v}}", {"v": value}) == ["a", value, f"b {value}", "{v}"]


@given(TEXT)
@settings(max_examples=40)
def test_the_shell_takes_a_value_as_it_is_in_any_quotes(value):
    script = fill_shell("""# it's\nprintf '%s\\0' {v} "<{v}>" '<{v}>' "$(printf %s. {v})" \\"{v}""", {"v": value})
    words = subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout.decode().split("\0")
    assert words == [value, f"<{value}>", f"<{value}>", f"{value}.", f'"{value}', ""]


def test_variables_are_the_shells_in_a_script_and_expanded_elsewhere(monkeypatch):
    monkeypatch.setenv("WHERE", "a b")
    assert fill_shell("echo ${WHERE:-${HOME}} {n}", {"n": "1"}) == "echo ${WHERE:-${HOME}} 1"
    assert fill_words("ls ${WHERE}", {}) == ["ls", "a b"]
    assert fill_text("${UNSET_HERE:-main}", {}) == "main"


OPERATORS = st.sampled_from(["+", "-", "*", "/", "//", "%", "<", "=="])
ARITHMETIC = st.recursive(
    st.sampled_from(["a", "b", "2", "3.5"]),
    lambda inner: st.builds("({} {} {})".format, inner, OPERATORS, inner),
)


@given(ARITHMETIC, st.integers(-9, 9), st.integers(1, 9))
def test_arithmetic_is_pythons(text, a, b):
    try:
        expected = eval(text)
    except ZeroDivisionError:
        with pytest.raises(ValueError, match="fails at"):
            compile_expression(text, ["a", "b"])(a, b)
    else:
        assert compile_expression(text, ["a", "b"])(a, b) == expected


@given(st.text("an1*()[]. <,'", max_size=12))
def test_any_expression_gives_a_value_or_a_plain_error(text):
    with suppress(ValueError):
        assert not callable(compile_expression(text, ["n"])(3))


@pytest.mark.parametrize("text", ["open('x')", "n.__class__", "[x for x in n]", "lambda: 1", "n[0]", "f'{n}'", "min"])
def test_an_expression_cannot_reach_outside(text):
    with pytest.raises(ValueError, match=r"not allowed|not a parameter"):
        compile_expression(text, ["n"])
