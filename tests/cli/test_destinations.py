from pathlib import Path

import pytest

from tests.support import node, pod, run, write


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "apps/app.yaml", pod())
    write(tmp_path / "nodes.yaml", node("node"))
    write(tmp_path / "berth.yaml", {"admission": {"defaultNodeSelector": {"kubernetes.io/os": "linux"}}})
    (tmp_path / "link").symlink_to("apps/app.yaml")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("check apps/app.yaml -o ./apps/app.yaml", "an input"),
        ("check apps -o apps/app.yaml", "an input"),
        ("check apps -o link", "an input"),
        ("check apps --matrix -o berth.yaml", "an input"),
        ("check apps --cluster nodes.yaml --also json=nodes.yaml", "an input"),
        ("check apps --write-baseline new.json -o new.json", "an input"),
        ("explain pod/app apps --cluster nodes.yaml -o nodes.yaml", "an input"),
        ("plan apps --to-vars nodes.yaml -o nodes.yaml", "an input"),
        ("render kubespray -o berth.yaml", "an input"),
        ("check apps -o report --also json=report", "two reports"),
        ("check apps -o out/", "names a folder"),
        ("check apps --also json=out/", "names a folder"),
        ("check apps --write-baseline out/", "names a folder"),
    ],
)
def test_a_destination_that_would_lose_something_is_refused(command, said):
    before, result = contents(), run(*command.split())
    assert (result.exit_code, said in result.stderr, contents()) == (2, True, before)


@pytest.mark.parametrize("report", ["apps/report.json", "apps/report.txt"])
def test_a_report_among_the_inputs_can_be_written_again(report):
    assert [run("check", "apps", "-o", report).exit_code for _ in range(2)] == [0, 0]


def test_render_makes_the_folder_that_it_is_given():
    assert (run("render", "kubespray", "-o", "out/").exit_code, len(list(Path("out").iterdir()))) == (0, 1)


@pytest.mark.parametrize(
    ("command", "file", "start"),
    [
        ("check apps", "r.json", '{\n  "schema"'),
        ("check apps", "r.sarif", '{\n  "$schema"'),
        ("check apps", "r.xml", "<?xml"),
        ("check apps", "r.HTML", "<!"),
        ("check apps", "r.md", "## berth"),
        ("check apps --format text", "r.json", "Not checked"),
        ("check apps --matrix --kube-version 1.30", "r.md", "| Workload"),
        ("explain pod/app apps", "r.json", "{"),
        ("explain pod/app apps", "r.html", "Pod default/app"),
        ("plan apps --drain worker", "r.html", "<!"),
    ],
)
def test_the_suffix_chooses_among_the_commands_formats(command, file, start):
    run(*command.split(), "-o", file)
    assert Path(file).read_text().startswith(start)


def test_the_summary_is_still_shown_when_the_report_goes_to_a_file():
    result = run("check", "apps", "-o", "r.json")
    assert (result.stdout, result.stderr) == ("", run("check", "apps").stdout.splitlines(keepends=True)[-1])
