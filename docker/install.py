"""Install regweave, or the libraries that one image needs, into /opt/regweave.

If the folder `wheels` holds any wheel, everything comes from there and the network is not used.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

PREFIX = Path("/opt/regweave")
_TEST_SUITES = ("numba", "numpy", "pandas", "scipy", "sklearn")


def libraries(without: list[str]) -> list[str]:
    """The project's dependencies, less the named ones."""
    project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
    named = {re.split(r"[^\w.-]", line)[0]: line for line in project["dependencies"]}
    if unknown := sorted(set(without) - set(named)):
        sys.exit(f"pyproject.toml does not depend on {', '.join(unknown)}.")
    return [line for name, line in named.items() if name not in without]


def install(arguments: list[str]) -> None:
    """Install with bytecode, into an environment that has no pip of its own."""
    venv.create(PREFIX, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", str(PREFIX / "bin/python"), "install"]
    pip += ["--no-cache-dir", "--disable-pip-version-check", "--no-warn-script-location"]
    pip += ["--no-compile", "--quiet", "--constraint", "requirements.txt"]
    if any(Path("wheels").glob("*.whl")):
        pip += ["--no-index", "--find-links", str(Path("wheels").absolute())]
    subprocess.run([*pip, *arguments], check=True)
    for library in _TEST_SUITES:
        for suite in sorted(PREFIX.glob(f"lib/*/site-packages/{library}/**/tests"), reverse=True):
            shutil.rmtree(suite)
    # Bytecode that is checked against file times would be stale wherever a layer changes them.
    compiler = [sys.executable, "-m", "compileall", "-q", "-j0"]
    subprocess.run([*compiler, "--invalidation-mode=unchecked-hash", PREFIX / "lib"], check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["package", "libraries"])
    parser.add_argument("--without", nargs="+", default=[], metavar="NAME")
    given = parser.parse_args()
    install(["--no-deps", "."] if given.what == "package" else libraries(given.without))
