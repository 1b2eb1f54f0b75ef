from tests.support import obj, run, write


def test_allow_empty_passes_paths_without_workloads_and_says_so(tmp_path):
    write(tmp_path / "settings.yaml", obj("v1", "ConfigMap", "settings"))
    assert run("check", tmp_path).exit_code == 2
    result = run("check", tmp_path, "--allow-empty")
    assert result.exit_code == 0 and "there are no workloads in" in result.stdout


def test_allow_empty_excuses_no_missing_or_broken_input(tmp_path):
    assert run("check", "--allow-empty").exit_code == 2
    assert run("check", "--allow-empty", tmp_path / "absent").exit_code == 2
    assert run("check", "--allow-empty", write(tmp_path / "a.yaml", "kind: [")).exit_code == 2
