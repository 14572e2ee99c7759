"""Matching the counter run's kernels to those of the timing runs. Two tools spell one name differently."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from roofsweep.names import bare_name, demangled, outside_parentheses, split_shape, without_compiler_suffix

_CASTS = re.compile(r"\((?:unsigned |signed )?(?:bool|char|short|int|long long|long)\)|(?<=\d)(?:ull|ll|ul|u|l)\b")
_SPELLINGS = {"true": "1", "false": "0", "(anonymous namespace)": "", "<unnamed>": "", "void": "", "const": ""}
# Demanglers number and bracket a lambda each in its own way, and ncu names a repeated type by its place.
_OF_A_DEMANGLER = re.compile(r"\(instance \d+\)|#\d+|\b(?:lambda\d*|unnamed\d*|T\d+)\b")
_SPELT = re.compile(r"\b(?:true|false|void|const)\b|\(anonymous namespace\)|<unnamed>")


def pair_names(counted: Iterable[str], timed: Iterable[str]) -> dict[str, str]:
    """Maps the counter run's names to the timer's, where they differ. A name with several partners gets none."""
    ours, theirs = set(counted), set(timed)
    ours, theirs = ours - theirs, theirs - ours
    paired = {}
    for key in (_whole, _without_parameters, _words, _function):
        groups = _grouped(theirs, key)
        for value, own in _grouped(ours, key).items():
            if len(own) == len(groups.get(value, ())) == 1:
                paired[own[0]] = groups[value][0]
        ours, theirs = ours - paired.keys(), theirs - set(paired.values())
    return paired


def is_within(name: str, whole: str) -> bool:
    """Whether `name` has no namespace, type or number that `whole` lacks."""
    return set(_each_word(name)) <= set(_each_word(whole))


def _grouped(names: Iterable[str], key: Callable[[str], str]) -> dict[tuple[str, tuple[int, ...]], list[str]]:
    groups = defaultdict(list)
    for name in names:
        bare, shape = split_shape(name)
        # One tool gives a shape's three sides, and another only their product.
        sizes = tuple(math.prod(map(int, sides.split("x"))) for sides in re.findall(r"\d+(?:x\d+)*", shape))
        groups[key(bare), sizes].append(name)
    return groups


def _plain(name: str) -> str:
    return _SPELT.sub(lambda found: _SPELLINGS[found[0]], _CASTS.sub("", demangled(without_compiler_suffix(name))))


def _whole(name: str) -> str:
    return "".join(_plain(name).split())


def _each_word(name: str) -> list[str]:
    return re.findall(r"\w+", _OF_A_DEMANGLER.sub(" ", _plain(name)))


def _words(name: str) -> str:
    """The name's distinct words in order, and its numbers. A framework's template instances differ mostly in words."""
    text = _OF_A_DEMANGLER.sub(" ", _plain(name))
    words = " ".join(dict.fromkeys(_each_word(name)))
    return f"{words}{re.findall(r'(?<![A-Za-z_0-9])[0-9]+', outside_parentheses(text))}"


def _without_parameters(name: str) -> str:
    """ncu writes a template's parameters as T1, T2."""
    return re.sub(r"\([^()]*\)$", "", _whole(name))


def _function(name: str) -> str:
    """The bare name and the numbers among its template arguments, so that two instances are never confused."""
    arguments = _without_parameters(name).partition("<")[2]
    return f"{bare_name(name)}{re.findall(r'(?<![A-Za-z_0-9])[0-9]+', arguments)}"
