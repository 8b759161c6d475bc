import json
import platform
import re
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.deploy.containers import inspect, run
from tests.support import ROOT

pytestmark = pytest.mark.cluster

LOCKED_DOWN = ("docker", "run", "--rm", "--read-only", "--cap-drop=ALL", "--network=none")


def evaluate(image, code):
    """The value that some Python leaves in `answer`, in a container."""
    code = f"import json\n{code}\nprint(json.dumps(answer))"
    python = "--entrypoint=/opt/regweave/bin/python"
    return json.loads(run(*LOCKED_DOWN, python, image, "-c", code).stdout)


@pytest.fixture(scope="module")
def contents(images):
    code = """
import os
from importlib.metadata import distributions
from importlib.util import cache_from_source
from pathlib import Path
from regweave.runtime.replicas import code_version
sources = list(Path("/opt/regweave/lib").rglob("*.py"))
answer = {
    "user": os.getuid(),
    "versions": {each.name: each.version for each in distributions()},
    "code": code_version(),
    "has_bytecode": [os.path.exists(cache_from_source(path)) for path in sources],
}
"""
    return {name: evaluate(image, code) for name, image in images.items()}


def versions(found):
    return {canonicalize_name(name): version for name, version in found["versions"].items()}


def test_images_run_as_a_numeric_user_that_is_not_root(images, contents):
    for name, image in images.items():
        assert inspect(image)["Config"]["User"] == "10001:10001"
        assert contents[name]["user"] == 10001


def test_each_image_has_only_its_own_libraries(contents):
    gateway, inference = (set(versions(contents[name])) for name in ("gateway", "inference"))
    assert gateway >= {"numpy", "pandas", "openpyxl", "python-calamine"}
    assert inference - gateway >= {"numba", "llvmlite", "scipy", "anndata", "h5py"}
    assert set(versions(contents["classification"])) - inference >= {"scikit-learn", "lightmotif"}
    assert not (gateway | inference) & {"jinja2", "pip", "pytest", "grpcio-tools"}


def test_libraries_have_their_pinned_versions(contents):
    pins = [Requirement(line) for line in (ROOT / "requirements.txt").read_text().splitlines()]
    python = {"python_version": "3.11", "python_full_version": "3.11.2"}
    pinned = {p.name: p.specifier for p in pins if not p.marker or p.marker.evaluate(python)}
    for found in contents.values():
        for name, version in versions(found).items():
            assert name == "regweave" or pinned[name] == f"=={version}", name


def test_images_have_the_same_sources_with_bytecode(contents):
    assert len({found["code"] for found in contents.values()}) == 1
    for found in contents.values():
        assert set(found["has_bytecode"]) == {True}


@pytest.mark.parametrize(
    ("target", "flag"), [("x86-64-v4", "avx512vl"), ("x86-64-v3", "avx2"), ("x86-64", "sse2")]
)
def test_no_processor_target_compiles_at_its_first_job(images, example, target, flag):
    if platform.machine() != "x86_64" or flag not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"this processor cannot run {target}")
    done = run(
        *LOCKED_DOWN,
        "--user=12345",
        f"--env=NUMBA_CPU_NAME={target}",
        "--env=NUMBA_DEBUG_CACHE=1",
        f"--volume={example / 'courses.csv'}:/courses.csv:ro",
        images["inference"],
        *["infer", "/courses.csv", "-o", "/tmp/results", "--no-report", "--depth", "3"],
    )
    assert set(re.findall(r"\[cache\] data (\w+)", done.stdout)) == {"loaded"}
    assert "First run" not in done.stderr


def test_the_fastest_target_that_the_processor_has_is_chosen(images, tmp_path):
    code = "import sys; sys.path += ['/opt/image']; import launch; print(launch.fitting_target())"
    haswell = "sse2 avx avx2 bmi1 bmi2 f16c fma abm movbe xsave"
    targets = {
        "sse2 avx": "x86-64",
        f"{haswell} avx512f avx512cd": "x86-64-v3",
        f"{haswell} avx512f avx512cd avx512bw avx512dq avx512vl": "x86-64-v4",
    }
    for flags, target in targets.items():
        (info := tmp_path / "cpuinfo").write_text(f"processor\t: 0\nflags\t\t: {flags}\n")
        words = [f"--volume={info}:/proc/cpuinfo:ro", "--entrypoint=python3", images["inference"]]
        chosen = run(*LOCKED_DOWN, *words, "-c", code).stdout.strip()
        assert chosen == (target if platform.machine() == "x86_64" else "generic")
