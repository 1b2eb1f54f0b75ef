"""The README and the manual say what berth does."""

import doctest
import re
import shlex
from pathlib import Path

import berth
from tests.support import run

PAGES = [Path("README.md"), *Path("docs").rglob("*.md")]


def test_the_readmes_example_is_what_berth_prints():
    command, shown = re.search(r"```console\n\$ berth (.*?)\n(.*?)```", PAGES[0].read_text(), re.DOTALL).groups()
    assert doctest.OutputChecker().check_output(shown, run(*shlex.split(command)).stdout, doctest.ELLIPSIS)


def test_the_python_page_runs_and_names_the_whole_api():
    failed, attempted = doctest.testfile("docs/python.md", module_relative=False)
    assert (failed, attempted > 0) == (0, True)
    assert [name for name in berth.__all__ if name not in Path("docs/python.md").read_text()] == []


def test_every_link_leads_to_a_file():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())]
    assert [(str(page), link) for page, link in links if not (page.parent / link).exists()] == []
