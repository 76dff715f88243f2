"""Runs the examples in docs/recipes.md, as they are written there."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import jmcode

PAGE = (Path(__file__).parents[2] / "docs/recipes.md").read_text()
EXAMPLES = {
    section.partition("\n")[0]: re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)
    for section in PAGE.split("\n## ")[1:]
}
OTHER_SECTIONS = {"grep", "less", "logrotate", "Python logging"}


@pytest.fixture(autouse=True)
def create_logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("logs").mkdir()
    Path("logs/a.log").write_bytes(b"ok\nerror 1\n")
    Path("logs/b c.jm").write_bytes(jmcode.compress(b"error 2\nok\n"))


def test_grep_searches_plain_and_compressed_logs():
    assert subprocess.check_output(["bash", "-c", *EXAMPLES["grep"]]) == b"error 1\nerror 2\n"


@pytest.mark.skipif(not shutil.which("less"), reason="less is not installed")
def test_less_shows_plain_and_compressed_files():
    output = subprocess.check_output(["bash", "-c", EXAMPLES["less"][0] + "jmless logs/*"])
    assert output == b"ok\nerror 1\nerror 2\nok\n"


@pytest.mark.skipif(not shutil.which("logrotate"), reason="logrotate is not installed")
def test_logrotate_compresses_the_rotated_log(tmp_path):
    Path("config").write_text(EXAMPLES["logrotate"][0].replace("/var/log/shop", f"{tmp_path}/logs"))
    os.chmod("config", 0o644)
    os.chmod("logs", 0o755)
    subprocess.run(["logrotate", "--force", "--state", "state", "config"], check=True)
    assert sorted(os.listdir("logs")) == ["a.log.1.jm", "b c.jm"]
    assert jmcode.decompress(Path("logs/a.log.1.jm").read_bytes()) == b"ok\nerror 1\n"


def test_logging_appends_in_each_run():
    for _ in range(2):
        subprocess.run([sys.executable, "-c", *EXAMPLES["Python logging"]], check=True)
    assert jmcode.decompress(Path("app.log.jm").read_bytes()) == b"disk is 93% full\n" * 2


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(source, id=heading)
        for heading, sources in EXAMPLES.items()
        if heading not in OTHER_SECTIONS
        for source in sources
    ],
)
def test_python_examples_pass_their_own_assertions(source):
    assert "assert " in source
    exec(source, {})
