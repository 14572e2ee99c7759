"""What may be missing in CI, and what may not."""

import pytest

from tests.support import needs


@pytest.fixture(autouse=True)
def in_ci(monkeypatch, tmp_path):
    monkeypatch.setenv("ROOFSWEEP_NO_SKIPS", "1")
    monkeypatch.delenv("ROOFSWEEP_CORPUS", raising=False)
    monkeypatch.setattr(needs, "CORPUS", tmp_path / "corpus")


def outcome(need, *arguments):
    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception)) as raised:
        need(*arguments)
    return raised.typename


def test_only_the_corpus_may_be_absent():
    assert outcome(needs.corpus_folder) == outcome(needs.corpus_folder, "corpus-2") == "Skipped"
    assert outcome(needs.program, "no-such-program") == "Failed"


def test_a_corpus_that_is_named_must_be_there(monkeypatch):
    monkeypatch.setenv("ROOFSWEEP_CORPUS", str(needs.CORPUS))
    assert outcome(needs.corpus_folder) == "Failed"


def test_a_corpus_that_is_there_must_be_whole():
    needs.CORPUS.mkdir()
    assert outcome(needs.corpus_folder, "corpus-2") == "Failed"
