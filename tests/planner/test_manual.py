from tests.manual import snippets
from unionjax.cli import main
from unionjax.files.problem import read_problem


def test_the_snippets_run_on_the_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["plan", "--example", "--out", "demo", "--seconds", "0"]) == 0
    capsys.readouterr()
    exec(snippets("docs/planner.md"), {})
    exec(snippets("docs/files.md"), {})
    assert "no room seats" in capsys.readouterr().out
    assert set(read_problem("demo/tables").activities) == set(read_problem("demo/example.xlsx").activities)
