"""Machine code, compiled once for each source and CPU, and kept on disk.

numba's own cache does not notice a change in a function that another calls, and can confuse two cached functions
that differ only in their record types. So each entry here is one self-contained object file, named by a digest of
all that it depends on and loaded into a linker of its own. A warm start does not even import numba.
"""

import hashlib
import logging
import os
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path

import llvmlite.binding as llvm
from filelock import FileLock
from platformdirs import user_cache_path

from lbnmpc_core.files import write_atomically

Build = Callable[[], tuple[str, str]]
"""Gives LLVM source, and the name of the function in it to call."""

_ENTRY = "lbnmpc_entry"
_engines: dict[str, llvm.ExecutionEngine] = {}
_log = logging.getLogger("lbnmpc")


def address(name: str, key: str, build: Build) -> int:
    """Where the code is in memory. `key` covers all that `build` depends on outside this package."""
    file = _file(name, key, "o")

    def compiled() -> bytes:
        with _progress(f"Compiling the {name}"):
            return _compile(name, build)

    if file not in _engines:
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
        engine.add_object_file(llvm.ObjectFileRef.from_data(_stored(file, compiled)))
        engine.finalize_object()
        _engines.setdefault(file, engine)
    return int(_engines[file].get_function_address(_ENTRY))


def template(name: str, key: str, build: Build) -> tuple[str, str]:
    """What `build` gives, kept on disk too. It serves source that is compiled in several forms."""

    def write() -> bytes:
        with _progress(f"Preparing the {name}"):
            source, entry = build()
            return zlib.compress(f"{_in_registers(source)}\0{entry}".encode(), 1)

    source, entry = zlib.decompress(_stored(_file(name, key, "ll.z"), write)).decode().split("\0")
    return source, entry


@cache
def source_digest(path: Path) -> str:
    """A digest of one source file, or of those in a folder."""
    files = sorted(path.glob("*.py")) if path.is_dir() else [path]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def register_lanes() -> int:
    """The numbers in a register that code is written for. With eight the CPU has 32 registers, and otherwise 16."""
    return 8 if "+avx512f" in _cpu()[1].split(",") else 4


@contextmanager
def _progress(work: str) -> Iterator[None]:
    """A terminal shows the seconds go by."""
    from tqdm import tqdm

    _log.info("%s. This happens once.", work)
    done = threading.Event()

    def count() -> None:
        with tqdm(desc=work, bar_format="{desc}: {elapsed}", disable=None, leave=False, delay=1) as bar:
            while not done.wait(0.25):
                bar.update()

    (counter := threading.Thread(target=count, daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        counter.join()


def _file(name: str, key: str, suffix: str) -> str:
    return f"{name}-{hashlib.sha256((_environment() + key).encode()).hexdigest()[:32]}.{suffix}"


def _stored(file: str, make: Callable[[], bytes]) -> bytes:
    path = Path(os.environ.get("LBNMPC_CACHE") or user_cache_path("lbnmpc")) / file
    code = _read(path)
    if code:
        return code
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(path.with_suffix(".lock")):
            code = _read(path)
            if not code:
                code = make()
                write_atomically(path, hashlib.sha256(code).digest() + code)
    except OSError as error:
        _log.warning("Compiled code cannot be kept (%s). Set LBNMPC_CACHE to a folder that can be written.", error)
    return code or make()


def _read(path: Path) -> bytes:
    """The stored code, or nothing if it is missing or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return b""
    return stored[32:] if hashlib.sha256(stored[32:]).digest() == stored[:32] else b""


def _in_registers(source: str) -> str:
    """With its variables out of memory, which is the first of the optimiser's work and computes no new constant."""
    module, passes = llvm.parse_assembly(source), llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_dead_code_elimination_pass()
    passes.run(module, llvm.create_pass_builder(_machine(), llvm.create_pipeline_tuning_options()))
    return str(module)


def _compile(name: str, build: Build) -> bytes:
    source, entry = build()
    machine, module = _machine(), llvm.parse_assembly(source)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    for symbol in [*module.functions, *module.global_variables]:
        if symbol.name == entry:
            symbol.name = _ENTRY
        elif not symbol.is_declaration:
            symbol.linkage = "internal"
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    passes.getModulePassManager().run(module, passes)
    # Only now is it plain that no function returns numba's code for an error.
    pruning = llvm.create_new_module_pass_manager()
    pruning.add_ipsccp_pass()
    pruning.add_simplify_cfg_pass()
    pruning.add_global_dead_code_eliminate_pass()
    pruning.run(module, passes)
    needed = [f.name for f in module.functions if f.is_declaration and f.name.startswith(("numba", "NRT", "Py"))]
    if needed:
        raise RuntimeError(f"the {name} can raise or allocate, which compiled code must not: it calls {needed}")
    return bytes(machine.emit_object(module))


@cache
def _cpu() -> tuple[str, str]:
    """LLVM's name for the CPU, and its features."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    chosen = os.environ.get("LBNMPC_CPU")
    return (chosen, "") if chosen else (llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())


def _machine() -> llvm.TargetMachine:
    name, features = _cpu()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    # In the small code model, a crowded address space can put the constants beyond the code's reach.
    return target.create_target_machine(name, features, opt=3, codemodel="jitdefault", jit=True)


@cache
def _environment() -> str:
    versions = version("numba"), version("llvmlite")
    return repr((_cpu(), llvm.get_process_triple(), versions, source_digest(Path(__file__).parent)))
