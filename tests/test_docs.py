"""The Python examples of these pages run as they stand."""

import re

import pytest

import rad
from tests.isolation import ROOT


@pytest.mark.parametrize("page", ["data", "features", "gymnasium"])
def test_a_pages_examples_run(tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    rad.synth(out="packs/hazards", kind="safety", count=4)
    blocks = re.findall(r"(?s)```python\n(.*?)```", (ROOT / f"docs/{page}.md").read_text())
    names = {}
    assert blocks
    for block in blocks:
        exec(block, names)
