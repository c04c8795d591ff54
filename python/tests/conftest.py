import os
import shutil
import signal
import subprocess
import sys

import pytest

from support import REPOSITORY, serving

# No test here may reach a model hub.
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ.pop("GISTR_TOKEN", None)
# A background job starts with Ctrl-C ignored, which the processes that the tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def server():
    with serving() as started:
        yield started


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """A cluster with two executor processes."""
    import pyspark
    from pyspark.sql import SparkSession

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1", SPARK_SCALA_VERSION="2.13")
    os.environ.update(SPARK_HOME=pyspark.__path__[0], SPARK_WORKER_DIR=str(tmp_path_factory.mktemp("workers")))
    builder = SparkSession.builder.master("local-cluster[2,1,1024]").config("spark.ui.enabled", "false")
    session = builder.config("spark.sql.execution.arrow.maxRecordsPerBatch", "16").getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def npm_project(tmp_path_factory):
    """An empty project, into which the npm package is installed without a network."""
    (tarball,), project = REPOSITORY.glob("target/js/gistr-*.tgz"), tmp_path_factory.mktemp("npm")
    (project / "package.json").write_text('{"type": "module"}')
    subprocess.run(["npm", "install", "--offline", "--no-audit", "--silent", tarball], cwd=project, check=True)
    return project


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    # Playwright keeps an event loop running on this thread, so these tests come last.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: "browser" in item.fixturenames)
