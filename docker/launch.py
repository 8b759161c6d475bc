#!/opt/regweave/bin/python
"""The image's `regweave` command: select the kernels for this processor, then run the real one."""

import hashlib
import os
import platform
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

KERNELS = Path("/opt/kernels")

_V3 = {"avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "abm", "movbe", "xsave"}
_V4 = _V3 | {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}
TARGETS: dict[str, set[str]] = (
    {"x86-64-v4": _V4, "x86-64-v3": _V3, "x86-64": set()}
    if platform.machine() == "x86_64"
    else {"generic": set()}
)
"""LLVM's processor names, the fastest first, with the flags in /proc/cpuinfo that each needs."""


def fitting_target() -> str:
    """The fastest target that this processor can run."""
    flags = set(Path("/proc/cpuinfo").read_text().split())
    return next(target for target, needs in TARGETS.items() if needs <= flags)


def numba_settings(target: str, cache: Path) -> dict[str, str]:
    """The variables under which Numba's cache depends on the target and not on the host."""
    return {"NUMBA_CPU_NAME": target, "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(cache)}


def writable_copy(cache: Path) -> Path:
    """Copy a cache into TMPDIR, because Numba reads none that it cannot write to.

    The copy is named by its content, because TMPDIR may outlive an upgrade of the image.
    """
    files = sorted(path for path in cache.rglob("*") if path.is_file())
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
    copy = Path(tempfile.gettempdir(), f"kernels-{os.getuid()}-{digest[:16]}")
    if not copy.exists():
        with tempfile.TemporaryDirectory() as folder:
            draft = Path(shutil.copytree(cache, Path(folder, "draft")))
            with suppress(OSError):  # Another process was first.
                draft.rename(copy)
    return copy


def main() -> None:
    """Replace this process with the command."""
    target = os.environ.get("NUMBA_CPU_NAME") or fitting_target()
    if (KERNELS / target).is_dir():
        try:
            os.environ.update(numba_settings(target, writable_copy(KERNELS / target)))
        except OSError as error:
            sys.exit(f"Error: TMPDIR must be a folder that this user can write to. {error}")
    os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(os.environ.get("TMPDIR", "/tmp"), "kernels")))
    # A server in a container cannot see where its port is published, so Compose tells it.
    if os.environ.get("GATEWAY_HOST", "").startswith(("127.", "[::1]")):
        os.environ["REGWEAVE_PRIVATE_NETWORK"] = "true"
    command = str(Path(sys.executable).with_name("regweave"))
    os.execv(command, [command, *sys.argv[1:]])


if __name__ == "__main__":
    main()
