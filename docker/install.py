"""Install regweave, or the libraries that one image needs, into /opt/regweave.

What a run adds is also put in /opt/added, so that images share the layers of common libraries.
If the folder `wheels` holds any wheel, everything comes from there and the network is not used.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

PREFIX, ADDED = Path("/opt/regweave"), Path("/opt/added")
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
    before = set(PREFIX.rglob("*"))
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
    sources = "\n".join(str(path) for path in PREFIX.rglob("*.py") if path not in before)
    # Bytecode that is checked against file times would be stale wherever a layer changes them.
    compiler = [sys.executable, "-m", "compileall", "-q", "--invalidation-mode=unchecked-hash"]
    subprocess.run([*compiler, "-i", "-"], input=sources, text=True, check=True)

    shutil.rmtree(ADDED, ignore_errors=True)
    for path in set(PREFIX.rglob("*")) - before:
        if path.is_symlink() or path.is_file():
            (twin := ADDED / path.relative_to(PREFIX)).parent.mkdir(parents=True, exist_ok=True)
            os.link(path, twin, follow_symlinks=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["package", "libraries"])
    parser.add_argument("--without", nargs="+", default=[], metavar="NAME")
    given = parser.parse_args()
    install(["--no-deps", "."] if given.what == "package" else libraries(given.without))
