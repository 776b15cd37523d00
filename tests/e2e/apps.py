"""The Function App, copied so that a test can change it."""

import shutil
from pathlib import Path

from tests.common import HALF_WRITTEN

ROOT = Path(__file__).parents[2]


def edited_app(folder, *edits):
    """Each edit is a file, some of its text, and what takes that text's place."""
    shutil.copytree(
        ROOT / "functions", folder / "functions", ignore=shutil.ignore_patterns(HALF_WRITTEN)
    )
    for name in ("host.json", "function_app.py"):
        shutil.copy(ROOT / name, folder)
    for name, old, new in edits:
        text = (folder / name).read_text()
        assert old in text
        (folder / name).write_text(text.replace(old, new))
    return folder


def asking_for(cpus):
    container = {"name": "main", "image": "main", "resources": {"requests": {"cpu": cpus}}}
    return {"containers": [container]}
