"""A pytest plugin, so that the tests under clients/ get these too."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import pytest

pytest.register_assert_rewrite("support.agents", "support.workspace")

from .workspace import Workspace


@pytest.fixture
def workspace(monkeypatch: pytest.MonkeyPatch) -> Iterator[Workspace]:
    """This process runs in it too, with nothing of the user's environment."""
    made = Workspace(Path(tempfile.mkdtemp(prefix="memmount-")).resolve())
    try:
        with mock.patch.dict(os.environ, made.env, clear=True), monkeypatch.context() as patch:
            patch.chdir(made.root)
            yield made
    finally:
        made.clean_up()
