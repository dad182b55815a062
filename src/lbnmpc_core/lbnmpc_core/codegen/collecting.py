"""numba as a front end alone: it writes LLVM source, and neither optimises nor links it.

Left to itself it would optimise each function together with all that it calls, and make machine code of that, over and
over up the call tree. That is most of its time, and `cache` does it once for the whole.
"""

from types import SimpleNamespace
from typing import Any

import llvmlite.binding as llvm
from numba.core import codegen, compiler


class _Library(codegen.JITCodeLibrary):
    """Where numba puts one function."""

    codegen = SimpleNamespace(set_env=lambda *_: None)

    def add_llvm_module(self, module: llvm.ModuleRef) -> None:
        module.data_layout = self._final_module.data_layout
        self._final_module.link_in(module)

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class FrontEnd(compiler.Compiler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = _Library(self.state.targetctx.codegen(), "collected")


def linked(library: Any) -> llvm.ModuleRef:
    """The library with all that it calls. Those of numba's own functions already hold what they call."""
    libraries = [library]
    for own in libraries:
        called = own._linking_libraries if isinstance(own, _Library) else ()
        libraries += [other for other in dict.fromkeys(called) if other not in libraries]
    module = library._final_module.clone()
    for own in libraries[1:]:
        module.link_in(own._final_module if isinstance(own, _Library) else own._get_module_for_linking(), preserve=True)
    return module
