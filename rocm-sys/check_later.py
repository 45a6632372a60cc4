"""Compares the -sys crates with AMD's Python bindings for a later ROCm, which must be installed.

Constants are compared by value, functions by their number of parameters, and structs by their
members' names. The bindings cover HIP, hiprtc, hipBLASLt, RCCL, ROCTX and AMD SMI.
"""

import enum
import importlib
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import ModuleType

# Each library, with the fewest constants and functions that the two sides are known to share.
LIBRARIES = {
    "hip": (700, 490),
    "hiprtc": (13, 18),
    "hipblaslt": (85, 24),
    "rccl": (45, 42),
    "roctx": (2, 7),
    "amdsmi": (600, 240),
}

EXPECTED = re.compile(
    # Versions.
    r"\w+_VERSION(_MINOR|_PATCH|_CODE)?|NCCL_(MINOR|PATCH)"
    # The markers at the ends of enumerations.
    r"|HIP_FUNC_ATTRIBUTE_MAX|hip(Func|Launch)AttributeMax|hipErrorTbd|ncclNumResults"
    r"|HIPBLASLT_MATMUL_(DESC_MAX|PREF_MAX|MATRIX_SCALE_END)|AMDSMI_GPU_BLOCK_LAST"
    # Our AMD SMI is 27.1, which has added members to these. ROCm 10.0's is 27.0.
    r"|amdsmi_(asic|enumeration)_info_t"
)


def our_constants(source: str) -> dict[str, int]:
    """The integer constants and enumerators of a -sys crate."""
    pattern = r"pub const (\w+):\s*[\w:]+\s*=\s*(?:\w+\(\s*)?(-?\d+),?\s*\)?;"
    return {name: int(value) for name, value in re.findall(pattern, source)}


def their_constants(module: ModuleType) -> dict[str, int]:
    found: dict[str, int] = {}
    for name, value in vars(module).items():
        if isinstance(value, enum.EnumMeta):
            members: Mapping[str, enum.IntEnum] = value.__members__
            found |= {name: int(member) for name, member in members.items()}
        elif isinstance(value, int):
            found[name] = value
    return found


def count(parameters: str) -> int:
    """The length of a list of parameters, some of which may be functions with lists of their own."""
    while (flat := re.sub(r"\([^()]*\)", "", parameters)) != parameters:
        parameters = flat
    return sum(1 for parameter in parameters.split(",") if parameter.strip())


def our_functions(source: str) -> dict[str, int]:
    pattern = r'pub static (\w+): Function<unsafe extern "C" fn\((.*)\)(?: -> .*)?> ='
    return {name: count(rest) for name, rest in re.findall(pattern, source)}


def their_functions(declarations: str) -> dict[str, int]:
    pattern = r"(?m)^cdef [^(\n]*?(\w+)\((.*)\)[^)\n]*$"
    return {name: count(rest) for name, rest in re.findall(pattern, declarations)}


def our_structs(source: str) -> dict[str, list[str]]:
    """Those with members, none of which is a bit field or an unnamed union."""
    structs = re.findall(r"pub struct (\w+) \{\n(.*?)\n\}", source, re.DOTALL)
    members = {name: re.findall(r"pub (\w+?)_?:", body) for name, body in structs}
    return {k: v for k, v in members.items() if v and not any(it[0] == "_" for it in v)}


def their_structs(declarations: str) -> dict[str, list[str]]:
    structs = re.findall(
        r"(?:cdef|ctypedef) struct (\w+):\n((?: {8}.*\n)+)", declarations
    )
    member = r'(?m)(\w+?)_?(?: "\w+")?(?:\[\d+\])*$'
    return {name: re.findall(member, body) for name, body in structs}


def differences(
    ours: Mapping[str, object], theirs: Mapping[str, object]
) -> Iterator[str]:
    for name in sorted(ours.keys() & theirs.keys()):
        if ours[name] != theirs[name] and not EXPECTED.fullmatch(name):
            yield f"{name} is {ours[name]} here, and {theirs[name]} there"


def compare(library: str) -> Iterator[str]:
    folder = Path(__file__).parent / library / "src" / "generated"
    source = "".join(file.read_text() for file in sorted(folder.glob("*.rs")))
    module = importlib.import_module(f"rocm.bindings.{library}")
    declarations = Path(str(module.__file__)).with_name(f"cy{library}.pxd").read_text()
    constants = our_constants(source), their_constants(module)
    functions = our_functions(source), their_functions(declarations)
    shared = [
        len(ours.keys() & theirs.keys()) for ours, theirs in (constants, functions)
    ]
    print(f"{library}: {shared[0]} constants and {shared[1]} functions compared")
    if any(found < fewest for found, fewest in zip(shared, LIBRARIES[library])):
        yield f"{library} has too few names in common, so one side was misread"
    # The two sides may differ in whether a 32-bit constant has a sign.
    unsigned = ({k: v + 2**32 * (v < 0) for k, v in side.items()} for side in constants)
    yield from differences(*unsigned)
    yield from differences(*functions)
    yield from differences(our_structs(source), their_structs(declarations))


def main() -> int:
    problems = [problem for library in LIBRARIES for problem in compare(library)]
    print("\n".join(problems) or "They agree.")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
