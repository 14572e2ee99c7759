import pytest

from roofsweep.profilers.ncu.formulas.machine_code import signals
from roofsweep.profilers.ncu.recording import WARP_OPCODES, WARP_OPCODES_IN_FULL, Readings


def test_the_opcodes_give_copies_divisions_atomics_and_widths():
    counts = {"MOV": 100, "IMAD.MOV.U32": 816, "FCHK": 2, "MUFU.RCP": 5, "MUFU.RCP64H": 1, "I2F.U32.RP": 3, "I2F": 3}
    counts |= {"LDG.E.U8": 10, "LDG.E.128": 10, "LDS.64": 10, "LD.E": 10, "RED.E.ADD": 10, "REDUX": 20}
    assert signals(Readings(opcodes={WARP_OPCODES_IN_FULL: counts})) == pytest.approx(
        {
            "move_pct": 10,
            "generic_access_pct": 25,
            "atomic_access_pct": 25,
            "special_functions": 6,
            "divisions": 6,
            "division_pct": (2 * 11 + 19 + 3 * 17) / 10,
            "load_bytes": 8.5,
            "load_spread_pct": None,
            "shared_load_bytes": 8,
        }
    )


def test_bare_opcodes_do_not_tell_of_divisions_or_widths():
    found = signals(Readings(opcodes={WARP_OPCODES: {"MOV": 1, "LDG": 1}}))
    assert found == {"move_pct": 50, "generic_access_pct": 0, "atomic_access_pct": 0, "special_functions": 0}
    assert signals(Readings()) == {}
