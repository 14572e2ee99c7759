"""The answer is printed as soon as it is known, and does not wait for the drawing."""

from click.testing import CliRunner

from roofsweep import artifacts
from roofsweep.cli import main
from roofsweep.driver.herald import Herald
from roofsweep.errors import StudyError
from tests.support.comparisons import before_after, repeats
from tests.support.project import wait_until


def test_an_import_has_answered_when_it_begins_to_draw(tmp_path, monkeypatch):
    def stop(_):
        raise StudyError("the drawing began")

    before_after(tmp_path / "source", repeats({"k": 200}), repeats({"k": 100})).close()
    monkeypatch.setattr(artifacts, "write_all", stop)
    done = CliRunner().invoke(main, ["import", "-o", str(tmp_path / "study"), str(tmp_path / "source" / "study.db")])
    assert "the drawing began" in done.stderr
    assert done.stdout.startswith("after is fastest")
    assert "Results are in" not in done.stdout


def test_a_run_answers_once_and_as_soon_as_it_is_merged(project, capsys):
    project.measure()
    attempt, progress_ended = project.prepare().attempt, []
    herald = Herald(attempt, project.results, lambda: progress_ended.append(True))
    herald.start()
    assert not progress_ended
    attempt.merged_stamp.touch()
    wait_until(lambda: progress_ended)
    herald.stop()
    said = capsys.readouterr().out
    assert " is fastest" in said
    assert said == f"{herald.tell().text}\n"
    assert capsys.readouterr().out == ""
