import json
from pathlib import Path

import pytest

from mmq_sc.report import _folder


def run(out, text, names=("cohort.h5ad", "tables/a.csv"), overwrite=True, then=lambda: None):
    _folder.check(out, overwrite)
    with _folder.writing(out, overwrite, {}) as draft:
        for name in names:
            (draft / name).write_text(text)
        then()


def contents(folder):
    return {p.relative_to(folder).as_posix(): p.is_file() and p.read_text() for p in folder.rglob("*")}


def interrupt():
    raise KeyboardInterrupt


def test_an_interrupted_first_run_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "deep" / "out", "new", then=interrupt)
    assert contents(tmp_path) == {}


def test_overwriting_is_on_request_and_touches_only_the_earlier_run(tmp_path):
    run(tmp_path, "old")
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "tables" / "mine.csv").write_text("mine")
    with pytest.raises(ValueError, match="pass --overwrite"):
        run(tmp_path, "new", overwrite=False)
    run(tmp_path, "new", ["cohort.h5ad", "figures/b.png"])
    files = {name: text for name, text in contents(tmp_path).items() if text and name != _folder.RECORD}
    assert files == {
        "notes.txt": "mine",
        "tables/mine.csv": "mine",
        "cohort.h5ad": "new",
        "figures/b.png": "new",
    }


@pytest.mark.parametrize("name", ["report.html", "mmq-sc.json", "tables"])
def test_a_users_file_of_the_same_name_is_refused_at_once(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(ValueError, match="is in the way"):
        _folder.check(tmp_path, overwrite=True)
    assert contents(tmp_path) == {name: "mine"}


def test_a_users_file_among_the_results_is_not_replaced(tmp_path):
    run(tmp_path, "old")
    (tmp_path / "tables" / "b.csv").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="b.csv' is in the way"):
        run(tmp_path, "new", ["cohort.h5ad", "tables/b.csv"])
    assert contents(tmp_path) == before


def test_an_edited_record_cannot_have_other_files_removed(tmp_path):
    out = tmp_path / "out"
    run(out, "old", ["cohort.h5ad"])
    others = [tmp_path / "outside.csv", out / "notes.txt"]
    for path in others:
        path.write_text("mine")
    names = ["cohort.h5ad", "../outside.csv", "tables/../../outside.csv", str(others[0]), "notes.txt"]
    (out / _folder.RECORD).write_text(json.dumps({"files": names}))
    run(out, "new")
    assert [path.read_text() for path in others] == ["mine", "mine"]


@pytest.mark.parametrize("failing", range(6))
def test_a_failure_while_files_are_moved_is_undone(tmp_path, monkeypatch, failing):
    run(tmp_path, "old")
    before, rename, moves = contents(tmp_path), Path.rename, iter(range(99))

    def flaky(source, target):
        if next(moves) == failing:
            raise OSError("No space left on device")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", flaky)
    with pytest.raises(OSError, match="No space"):
        run(tmp_path, "new")
    assert contents(tmp_path) == before
