"""Our inference against onnxruntime's, on the same model."""

import os
import subprocess
from pathlib import Path

import pytest
from measure.reference import HARD_TEXTS, least_agreement

from support.workspace import BINARY, wait_until

CACHE = Path(__file__).parents[2] / "target/tools/cache"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Fetched with the real environment, which may name a proxy or a mirror."""
    home = str(tmp_path_factory.mktemp("home"))
    places = {"XDG_CACHE_HOME": str(CACHE), "HOME": home, "XDG_STATE_HOME": home}
    subprocess.run([BINARY, "model", "install"], env=os.environ | places, check=True)
    return CACHE / "memmount/all-MiniLM-L6-v2"


def test_our_vectors_agree_on_accents_cjk_and_code(model, workspace):
    for number, text in enumerate(HARD_TEXTS):
        (workspace.root / "notes").mkdir(exist_ok=True)
        (workspace.root / f"notes/{number}.md").write_text(text, encoding="utf-8")
    workspace.memmount("model", "install", model)
    workspace.memmount("serve")
    workspace.memmount("import", "notes")
    workspace.memmount("search", "anything")
    wait_until(lambda: workspace.status()["search"] == {"mode": "hybrid", "pending": 0})
    workspace.memmount("stop")
    assert least_agreement(model, workspace.root / ".memmount/store.db") >= 0.99
