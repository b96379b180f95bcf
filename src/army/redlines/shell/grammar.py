"""tree-sitter-bash, loaded without its packages' `__init__` files, which take longer than the rest of the hook."""

import os
import sys

# What `importlib.machinery` re-exports; importing that would bring `warnings` along.
from _frozen_importlib_external import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tree_sitter import Node, Parser


def _binding(package: str) -> "Any":
    name = f"{package}._binding"
    if name in sys.modules:
        return sys.modules[name]
    spec = PathFinder.find_spec(name, [os.path.join(folder, package) for folder in sys.path])
    if not spec or not spec.loader:
        raise ImportError(f"{package} is not installed; install army again")
    module = spec.loader.create_module(spec)
    assert module
    spec.loader.exec_module(module)
    return module


_core = _binding("tree_sitter")
_parser: "Parser" = _core.Parser(_core.Language(_binding("tree_sitter_bash").language()))


def parse(outline: bytearray) -> "Node":
    return _parser.parse(bytes(outline)).root_node
