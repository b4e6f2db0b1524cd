"""A private PostgreSQL, with one database that can be saved and put back."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .run import SOURCES, execute, temporary_folder

SCRIPT = SOURCES.parents[1] / "scripts/postgres"


class Database:
    def __init__(self, admin_url: str) -> None:
        self.admin_url = admin_url
        self.url = admin_url.removesuffix("/postgres") + "/live"
        self.psql = Path(execute(SCRIPT, "bin").stdout.strip()) / "psql"
        self.administer("CREATE DATABASE live")

    def administer(self, statement: str) -> None:
        execute(self.psql, "--no-psqlrc", self.admin_url, "-c", statement)

    def save(self) -> None:
        self.administer("CREATE DATABASE saved TEMPLATE live")

    def put_back(self) -> None:
        self.administer("DROP DATABASE live WITH (FORCE)")
        self.administer("CREATE DATABASE live TEMPLATE saved")


@contextmanager
def database() -> Iterator[Database]:
    with temporary_folder() as folder:
        url = execute(SCRIPT, "start", folder, "fsync=off").stdout.split()[-1]
        try:
            yield Database(url)
        finally:
            execute(SCRIPT, "stop", folder)
