"""Build hook: generate the gRPC stubs beside their .proto files."""

import sys
from importlib.resources import files
from pathlib import Path
from typing import Any

from grpc_tools import protoc
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Stubs(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root, "proto")
        arguments = [
            f"--proto_path={root}",
            f"--proto_path={files('grpc_tools') / '_proto'}",
            *(f"--{output}_out={root}" for output in ("python", "pyi", "grpc_python")),
            *map(str, sorted(root.rglob("*.proto"))),
        ]
        if protoc.main(["protoc", *arguments]):
            sys.exit("The .proto files do not compile.")
