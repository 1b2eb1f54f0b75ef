name: berth
description: Know before you apply that every Kubernetes pod will be admitted and find a node.
branding: {icon: anchor, color: blue}

inputs:
  paths:
    description: Manifests, folders, charts and kustomizations, between spaces or on lines. Quote a path with a space.
    default: .
  args:
    description: More flags for `berth check`, such as `--cluster nodes.yaml --also sarif=berth.sarif`.
    default: ""
  python-version:
    description: The Python that runs berth, 3.11 or later. The job's own is left as it is.
    default: "3.13"

# Inputs reach the scripts as environment variables, so no shell ever reads them as code.
# Python runs with -I, so a berth.py or pip.py in the checked repository is not imported.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false
    - id: install
      name: Install berth
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        venv="$RUNNER_TEMP/berth-venv"
        "$PYTHON" -I -m venv "$venv"
        python="$venv/bin/python"
        [ -e "$python" ] || python="$venv/Scripts/python.exe"
        "$python" -I -m pip install --quiet --disable-pip-version-check --no-compile "$GITHUB_ACTION_PATH"
        echo "python=$python" >> "$GITHUB_OUTPUT"
    - name: berth check
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        BERTH_PATHS: ${{ inputs.paths }}
        BERTH_ARGS: ${{ inputs.args }}
      run: |
        "$PYTHON" -I -c '
        import os, shlex
        from berth.cli import berth

        def words(name):
            try:
                return shlex.split(os.environ["BERTH_" + name.upper()])
            except ValueError as error:
                print(f"::error::berth cannot read the input {name}: {error}")
                raise SystemExit(2)

        summary = "markdown=" + os.environ["GITHUB_STEP_SUMMARY"]
        berth(["check", "--format", "github", "--also", summary, *words("args"), "--", *words("paths")], "berth")
        '
