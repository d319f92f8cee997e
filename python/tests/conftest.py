import json
import subprocess
import sys
from pathlib import Path

import pytest

import annal

COMMAND = Path(sys.executable).with_name("annal")
OWNER, WRITER = "owner-0123456789abcdef", "writer-0123456789abcdef"


@pytest.fixture
def server(tmp_path):
    """The URL of the wheel's own command, serving the folder `store`."""
    (tmp_path / "tokens").write_text(f"{OWNER} erase\n{WRITER} project=shop user=ada\n")
    flags = "serve --json --store store --project shop --token-file tokens --listen 127.0.0.1:0"
    with subprocess.Popen([COMMAND, *flags.split()], cwd=tmp_path, stdout=subprocess.PIPE) as it:
        yield json.loads(it.stdout.readline())["url"]
        it.terminate()


@pytest.fixture
def embedded(tmp_path):
    with annal.open(tmp_path / "store", project="shop") as engine:
        yield engine


@pytest.fixture(params=["open", "connect"])
def engine(request):
    if request.param == "open":
        yield request.getfixturevalue("embedded")
    else:
        with annal.connect(request.getfixturevalue("server"), OWNER, project="shop") as engine:
            yield engine


@pytest.fixture
def bound(server):
    """For one user, with no right to erase."""
    with annal.connect(server, WRITER) as engine:
        yield engine
