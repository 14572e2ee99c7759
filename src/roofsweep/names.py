"""Short names for kernels, whose full C++ names can run to thousands of characters, and for ops and levels."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from roofsweep.model import is_float_op

LONGEST_LABEL = 44
# The demangler recurses, so a symbol far longer than any real one could overflow the stack.
LONGEST_SYMBOL = 16_384

RUNTIME_PREFIX = "__amd_rocclr_"
"""Begins the names of ROCm's own kernels for copies and fills. NVIDIA's tools do not list copies as kernels."""

_SHAPE_SUFFIX = re.compile(r" \[grid [^\]]*\]$")
_COMPILER_SUFFIX = re.compile(r"( ?\[clone [^\]]*\]| ?\(\.kd\)|\.kd|\.(isra|constprop|part|llvm|intern)\.\w+)+$")
_TAGS = re.compile(r"\[abi:\w+\]|'(lambda|unnamed)\d*'")
_SAY_NOTHING = {"anonymous", "namespace", "void", "operator", "lambda"}
_QUANTITY_LABELS = {"flop": "Floating point", "int": "Integer", "inst": "Instructions", "shared": "Shared"}


def quantity_label(quantity: str) -> str:
    """An op or a level as people write it: FP32, Matrix BF16, DRAM."""
    if quantity.startswith("matrix_"):
        return f"Matrix {quantity.removeprefix('matrix_').upper()}"
    return _QUANTITY_LABELS.get(quantity, quantity.upper())


def op_unit(op: str) -> str:
    return "inst" if op == "inst" else "FLOP" if op == "flop" or is_float_op(op) else "OP"


def without_compiler_suffix(name: str) -> str:
    return _COMPILER_SUFFIX.sub("", name)


def demangled(name: str) -> str:
    """A C++ symbol as its source spells it, with any suffix kept. Every other name stays as it is."""
    symbol = without_compiler_suffix(_SHAPE_SUFFIX.sub("", name))
    if not symbol.startswith("_Z") or len(symbol) > LONGEST_SYMBOL:
        return name
    import pycxxfilt

    try:
        spelt = pycxxfilt.demangle(symbol) or symbol
    except ValueError:
        return name
    # A SYCL kernel has the symbol of its type's name.
    return spelt.removeprefix("typeinfo name for ") + name.removeprefix(symbol)


def split_shape(name: str) -> tuple[str, str]:
    """The name proper, and what `split: shape` put after it."""
    bare = _SHAPE_SUFFIX.sub("", name)
    return bare, name[len(bare) :]


def bare_name(name: str) -> str:
    """The function's own name: no mangling, return type, namespace, template arguments, parameters or suffixes."""
    given = without_compiler_suffix(_SHAPE_SUFFIX.sub("", name))
    name = demangled(given)
    outline = _TAGS.sub("", _outside_brackets(name))
    if outline == name and "::" not in name and not name.startswith("void "):
        return name
    # A lambda, as SYCL kernels are, goes by the function that holds it.
    scopes = [scope.removesuffix(" const").strip() for scope in outline.split("::")]
    words = next((scope.split() for scope in reversed(scopes) if scope not in ("", "operator")), [])
    is_signature = name != given or name.startswith("void ") or "::" in outline
    return (words[-1] if is_signature else " ".join(words)) if words else name


def labels(names: Iterable[str]) -> dict[str, str]:
    """A short label for each name. Names that would share one get what tells them apart."""
    groups = defaultdict(list)
    for name in dict.fromkeys(names):
        groups[_shortened(bare_name(name)), _shape(name)].append(name)
    chosen: dict[str, str] = {}
    for (stem, shape), group in groups.items():
        short = [stem] if len(group) == 1 else _told_apart(stem, [demangled(name) for name in group])
        chosen.update((name, label + shape) for name, label in zip(group, short, strict=True))
    return _numbered(chosen)


def outside_parentheses(name: str) -> str:
    """The name without its casts and parameters."""
    removed = 1
    while removed:
        name, removed = re.subn(r"\([^()]*\)", " ", name)
    return name


def _outside_brackets(name: str) -> str:
    depth, kept = 0, []
    for piece in re.split(r"([<>(){}])", name):
        if piece in ("<", "(", "{"):
            depth += 1
        elif piece in (">", ")", "}"):
            depth = max(depth - 1, 0)
        elif depth == 0:
            kept.append(piece)
    return "".join(kept).strip()


def _shape(name: str) -> str:
    found = _SHAPE_SUFFIX.search(name)
    return found[0].replace("grid ", "").replace(", block ", " / ").replace("x1x1", "") if found else ""


def _shortened(text: str, longest: int = LONGEST_LABEL) -> str:
    text = " ".join(text.split()) or "(unnamed)"
    tail = longest // 3
    return text if len(text) <= longest else f"{text[: longest - tail - 1]}…{text[-tail:]}"


def _told_apart(stem: str, group: list[str]) -> list[str]:
    templated = [stem + _template_arguments(name, stem) for name in group]
    if len(set(templated)) == len(group) and max(map(len, templated)) <= LONGEST_LABEL:
        return templated
    word = r"[A-Za-z0-9]+" if "…" in stem else r"\w+"
    words = [[one for one in dict.fromkeys(re.findall(word, name)) if one not in _SAY_NOTHING] for name in group]
    holders = Counter(word for own in words for word in own)
    told = []
    for own in words:
        rarest = sorted((word for word in own if holders[word] < len(group)), key=holders.__getitem__)[:2]
        hint = _shortened(", ".join(sorted(rarest, key=own.index)), LONGEST_LABEL // 2 + 4)
        told.append(f"{_shortened(stem, LONGEST_LABEL - len(hint) + 5)} ({hint})" if rarest else stem)
    return told


def _template_arguments(name: str, stem: str) -> str:
    found = re.search(re.escape(stem) + r"(<[^<>]*>)", name)
    return re.sub(r"\([\w ]+\)| ", "", found[1]) if found else ""


def _numbered(chosen: dict[str, str]) -> dict[str, str]:
    taken: set[str] = set()
    uses: Counter[str] = Counter()
    unique = {}
    for name, wanted in chosen.items():
        label = wanted
        while label in taken:
            uses[wanted] += 1
            label = f"{wanted} #{uses[wanted] + 1}"
        taken.add(label)
        unique[name] = label
    return unique
