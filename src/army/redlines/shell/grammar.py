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
    # The extension imports `re` for queries and `enum` for logging. The hook uses neither, and they would add half
    # to its time, so a process that has not loaded them lends it empty ones meanwhile.
    lent = {"re": "compile", "enum": "IntEnum"} if "enum" not in sys.modules else {}
    for lent_name, attribute in lent.items():
        sys.modules[lent_name] = type(sys)(lent_name)
        setattr(sys.modules[lent_name], attribute, lambda *_: 0)
    try:
        module = spec.loader.create_module(spec)
        assert module
        spec.loader.exec_module(module)
    finally:
        for lent_name in lent:
            del sys.modules[lent_name]
    return module


_core = _binding("tree_sitter")
_parser: "Parser" = _core.Parser(_core.Language(_binding("tree_sitter_bash").language()))


def parse(outline: bytearray) -> "Node":
    return _parser.parse(bytes(outline)).root_node
