"""A searched study says how much was tried and what matters, and never that its best is the best there is."""

import random
from itertools import product

import pytest

from roofsweep.analysis.rounds.effects import effects
from roofsweep.store.variants import NOT_RUN, Failure
from roofsweep.study.settings import Search
from roofsweep.views.overview import overview
from roofsweep.views.sweep_sheet import sweep_sheet
from tests.support import figures, legibility, screens
from tests.support.comparisons import repeats
from tests.support.studies import make_study, variant

POINTS = list(product((0, 1, 2, 3), (1, 2, 4, 8), ("row", "col"), (0, 1)))
NAME = "unroll_factor={},block_size={},memory_layout={},padding={}"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    draw, variants = random.Random(0), []
    for at, point in enumerate(POINTS):
        if at % 5 == 4:
            failure = Failure("build", f"uses {at} registers, 0x{at * 11:x} bytes", f"builds/{at}.log")
            variants.append((variant(NAME.format(*point), failure=failure), []))
        else:
            ns = 8e6 / point[1] * (1 + point[3]) * draw.uniform(1, 1.1) * (0.85 if at == 12 else 1)
            variants.append((variant(NAME.format(*point)), repeats({"k": ns}, (1, 1.001, 0.999))))
    return make_study(tmp_path_factory.mktemp("search"), variants, search=Search(4362))


def small(folder, search, **settings):
    variants = {f"n={n},tile={tile}": repeats({"k": 1000 * tile}) for n in (1,) for tile in (1, 2)}
    return make_study(folder, variants, search=search, **settings)


def test_the_first_screen(study):
    text = " ".join(screens.shown(study))
    assert overview(study).answers[0].headline == f"{NAME.format(*POINTS[12])} is fastest of the 64 tried, of 4,362"
    assert "1 0/8/row/0 " in text
    assert "listed as unroll_factor / block_size / memory_layout / padding." in text
    assert "Search: 64 of 4,362 variants tried (1.5%)" in text
    assert "Search: 64 of 4,362 variants tried" in screens.markdown(study)
    matters, unclear = overview(study).answers[0].explanation
    assert [word for word in matters.split(": ")[1].split() if word[0] != "("] == ["block_size", "and", "padding"]
    assert set(unclear.split(": ")[1].rstrip(".").split(" and ")) == {"unroll_factor", "memory_layout"}


def test_failures_that_differ_in_their_numbers_share_a_line(study):
    assert [group.line() for group in overview(study).failures.groups] == [
        "12 variants, such as 0/2/row/0, failed at build: uses 4 registers, 0x2c bytes. Log: builds/4.log"
    ]


def test_the_sheet_leads_with_what_matters_and_names_only_a_best_found(study):
    _, first, second, *_, heat = sweep_sheet(study).panels
    assert (first.parameter, second.parameter) == heat.parameters == ("block_size", "padding")
    assert first.failed_at == []
    figure = figures.sweep(study).figure
    words = legibility.words(figure).lower()
    assert words.count("best") == words.count("best found") > 2
    assert not legibility.faults(figure)


def test_too_few_results_tell_nothing_and_a_time_budget_is_named(tmp_path):
    view = overview(small(tmp_path, Search(90, cut_short=True), problem=["n"]))
    assert view.answers[0].headline == "n=1: n=1,tile=1 is fastest of the 2 tried"
    assert view.answers[0].explanation == ["Too little was tried to tell which parameters matter: 2 results."]
    assert view.search.lines[0] == "The time budget ended the search."


def test_a_search_that_tried_everything_names_the_fastest(tmp_path):
    view = overview(small(tmp_path, Search(2)))
    assert (view.answers[0].headline, view.search.title) == ("n=1,tile=1 is fastest", "Search: all 2 variants tried")


def test_a_pick_that_was_never_run_was_not_tried(tmp_path):
    variants = [(variant(f"tile={tile}"), repeats({"k": 1000 * tile})) for tile in (1, 2)]
    variants.append((variant("tile=3", failure=Failure(NOT_RUN, "the time budget ran out")), []))
    view = overview(make_study(tmp_path, variants, search=Search(3, cut_short=True)))
    assert view.answers[0].headline == "tile=1 is fastest of the 2 tried, of 3"


def shares(params, scores):
    return {effect.names: effect.share for effect in effects(params, scores) if effect.share}


def test_a_parameter_gets_no_credit_for_the_company_it_keeps():
    draw = random.Random(0)
    params = [{"real": (on := draw.randrange(2)), "follower": on ^ (draw.random() < 0.15)} for _ in range(200)]
    assert list(shares(params, [(1 + own["real"]) * draw.uniform(1, 1.1) for own in params])) == [("real",)]


def test_parameters_that_matter_only_together_or_step_together_are_found():
    params = [{"a": a, "b": b, "m": m, "n": 9 - m, "idle": i} for a, b, m, i in product(*[range(2)] * 3, range(4))]
    found = shares(params, [2 ** ((own["a"] ^ own["b"]) + own["m"]) for own in params])
    assert found == pytest.approx({("a",): 0.5, ("b",): 0.5, ("m", "n"): 0.5})


def test_noise_seldom_makes_a_parameter_matter():
    draw = random.Random(0)
    params = [{name: draw.randrange(4) for name in "abcde"} for _ in range(100)]
    assert sum(bool(shares(params, [draw.lognormvariate(0, 0.01) for _ in params])) for _ in range(50)) <= 2
