import json
import zipfile

import pytest

from roofsweep.errors import StudyError
from roofsweep.selection import Selection
from roofsweep.store.fill import archives
from roofsweep.store.fill.importing import ImportOptions, import_results
from roofsweep.store.fill.inputs import Input
from roofsweep.store.query import view
from roofsweep.store.read import Study
from tests.support.needs import extra
from tests.support.studies import make_study, timed


def trace(path, microseconds):
    path.parent.mkdir(parents=True, exist_ok=True)
    event = {"ph": "X", "cat": "kernel", "name": "k", "ts": 0, "dur": microseconds}
    path.write_text(json.dumps({"traceEvents": [event]}))
    return path


def variants(folder):
    with Study(folder) as study:
        return dict(study.db.execute("SELECT variant, runs FROM variants").fetchall())


def test_folders_and_archives_are_searched_by_content_and_named_apart(tmp_path):
    old = tmp_path / "old"
    trace(old / "monday" / "gemm.json", 1)
    trace(old / "tuesday" / "gemm.json", 2)
    trace(old / "no-ending", 3)
    (old / "notes.txt").write_text("not a profile")
    with zipfile.ZipFile(old / "more.zip", "w") as archive:
        archive.write(trace(tmp_path / "scan.pt.trace.json", 4), "../../deep/scan.pt.trace.json")
    before = sorted(tmp_path.rglob("*"))
    outcome = import_results(tmp_path / "study", [Input(old)])
    assert not outcome.refused
    assert list(variants(tmp_path / "study")) == ["monday-gemm", "scan", "no-ending", "tuesday-gemm"]
    assert [path for path in sorted(tmp_path.rglob("*")) if "study" not in path.parts] == before


def test_the_same_thing_twice_adds_nothing(tmp_path):
    first = trace(tmp_path / "a.json", 1)
    import_results(tmp_path / "study", [Input(first)])
    outcome = import_results(tmp_path / "study", [Input(trace(tmp_path / "copy.json", 1)), Input(first, "a")])
    assert (outcome.added, outcome.known, variants(tmp_path / "study")) == ([], ["a", "a"], {"a": 1})


def test_one_name_twice_gives_repeats_but_variants_are_never_silently_mixed(tmp_path):
    one, two, three = (trace(tmp_path / str(number) / "t.json", number) for number in (1, 2, 3))
    import_results(tmp_path / "study", [Input(one, "x"), Input(two, "x")])
    outcome = import_results(tmp_path / "study", [Input(three, "x")])
    assert "already has a different variant 'x'" in str(outcome.refused[0])
    assert variants(tmp_path / "study") == {"x": 2}
    import_results(tmp_path / "study", [Input(path, "x") for path in (one, two, three)])
    assert variants(tmp_path / "study") == {"x": 3}


def test_studies_join_under_prefixes_and_pair_at_equal_parameters(tmp_path):
    for cluster, ns in (("here", 100), ("there", 50)):
        runs = {f"{method},n={n}": [timed({"k": ns * n})] * 2 for method in ("naive", "tiled") for n in (1, 2)}
        make_study(tmp_path / cluster, runs, problem=["n"])
    import_results(tmp_path / "both", [Input(tmp_path / name, name) for name in ("here", "there")])
    with Study(tmp_path / "both") as study:
        assert study.variant("there,tiled,n=2").params == {"n": 2}
        assert ("here,tiled,n=2", "there,tiled,n=2", None) in study.pairs
        assert view(study, "kernels", "there,tiled,n=2").mean_ns.item() == 100
        assert study.settings.problem == ("n",)


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("empty.ncu-rep", b"", "is empty"),
        ("noise.bin", bytes(range(256)) * 9, "not a profile that roofsweep knows"),
        ("pointer.db", b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "git lfs pull"),
        ("cut.zip", b"PK\x03\x04 and no more", "damaged"),
        ("cut.json", b'{"traceEvents": [{"ph": "X", "cat": "kernel", "na', "cut short"),
    ],
)
def test_a_bad_file_is_named_and_the_good_ones_are_kept(tmp_path, name, content, says):
    (tmp_path / name).write_bytes(content)
    outcome = import_results(tmp_path / "study", [Input(tmp_path / name), Input(trace(tmp_path / "good.json", 1))])
    (error,) = outcome.refused
    assert str(error).startswith(f"{tmp_path / name}: ")
    assert says in str(error)
    assert variants(tmp_path / "study") == {"good": 1}


def test_an_archive_past_the_limit_is_refused_unopened(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MOST_UNPACKED_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(1001))
    assert "past the limit" in str(import_results(tmp_path / "study", [Input(tmp_path / "big.zip")]).refused[0])
    assert not (tmp_path / "study").exists()


def test_a_failed_import_leaves_the_study_as_it_was(tmp_path):
    import_results(tmp_path / "study", [Input(trace(tmp_path / "a.json", 1))])
    before = (tmp_path / "study" / "study.db").read_bytes()
    with pytest.raises(StudyError, match="Choose from: a, b"):
        import_results(tmp_path / "study", [Input(trace(tmp_path / "b.json", 2))], ImportOptions("zzz"))
    assert (tmp_path / "study" / "study.db").read_bytes() == before


def test_a_swept_study_and_an_imported_one_never_overwrite_each_other(project, tmp_path):
    import_results(project.results, [Input(trace(tmp_path / "a.json", 1))])
    with pytest.raises(StudyError, match="would be lost"):
        project.prepare()
    (project.results / "study.db").unlink()
    project.measure()
    with pytest.raises(StudyError, match="comes from a sweep file"):
        import_results(project.results, [Input(tmp_path / "a.json")])


def test_every_corpus_profile_imports_or_is_refused_for_its_true_reason(corpus, tmp_path):
    extra("nvidia")
    outcome = import_results(tmp_path, [Input(corpus)])
    assert {error.path.name: error.problem[:19] for error in outcome.refused} == {
        "a100_2022.4_full_failed-launch-nan.ncu-rep": "every launch failed",
        "raw_nan_ncu2026.csv": "every launch failed",
        "details_prof-lines_app-output_h100.csv": "it holds no duratio",
        "xavier_2019_launch-only.nsight-cuprof-report": "it holds no duratio",
    }
    with Study(tmp_path) as study:
        untimed = "SELECT variant FROM variants WHERE variant NOT IN (SELECT variant FROM kernels WHERE total_ns > 0)"
        assert study.db.execute(untimed).fetchall() == []
        assert {variant.profiler for variant in study.variants.values()} == {
            "ncu",
            "rocprof-compute",
            "advisor",
            "trace",
        }


def test_a_later_wrong_answer_and_another_selection_are_never_taken_for_known(project, tmp_path):
    project.measure()
    import_results(tmp_path / "study", [Input(project.results)])
    project.edit("repeats", "check: test {name} = a\nrepeats")
    project.measure()
    assert import_results(tmp_path / "study", [Input(project.results)]).added == ["name=b"]
    (refusal,) = import_results(
        tmp_path / "study", [Input(project.results)], ImportOptions(selection=Selection(skip=1))
    ).refused
    assert "cannot be selected again" in str(refusal)
    named = [Input(trace(tmp_path / "t.json", 1), "t")]
    import_results(tmp_path / "study", named)
    assert "different variant" in str(
        import_results(tmp_path / "study", named, ImportOptions(selection=Selection(count=1))).refused[0]
    )


def test_a_damaged_page_of_another_study_is_blamed_on_that_study(tmp_path):
    import_results(tmp_path / "theirs", [Input(trace(tmp_path / "a.json", 1))])
    source = tmp_path / "theirs" / "study.db"
    with Study(source) as study:
        ((page, size),) = study.db.execute(
            "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = '_values'"
        )
    with source.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    with pytest.raises(StudyError, match=r"theirs/study\.db is damaged"):
        import_results(tmp_path / "ours", [Input(source)])
    assert not (tmp_path / "ours" / "study.db").exists()
