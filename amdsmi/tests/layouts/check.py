"""Checks what the crate assumes of AMD SMI 26.0 against AMD's Python package for ROCm 7.0.

Usage: check.py amdsmi-7.0.2-py3-none-any.whl

It compares the 26.0 column of fields.txt, and the functions and constants that the crate names.
"""

import ctypes
import re
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

HERE = Path(__file__).resolve().parent
CRATE = HERE.parents[1]
BINDINGS = CRATE.parent / "rocm-sys/amdsmi/src/generated"
WIDTHS = {"u32": 4, "c_int": 4, "u64": 8, "usize": 8, "amdsmi_gpu_block_t": 8}
# These came after 26.0, in values that it leaves unused.
LATER = {f"AMDSMI_VRAM_TYPE_{name}" for name in ("HBM3E", "DDR5", "LPDDR4", "LPDDR5")}
# This came after 26.0 too, and is called only on versions that are later than any known one.
LATER.add("amdsmi_get_vcn_busy_percent")

# What is compared, our value, and the package's.
Comparison = tuple[str, object, object]


def declarations(wheel: str) -> dict[str, Any]:
    """Runs the package's ctypes declarations, with no library behind them."""
    source = zipfile.ZipFile(wheel).read("amdsmi/amdsmi_wrapper.py")
    names: dict[str, Any] = {"__file__": wheel}
    with mock.patch("ctypes.CDLL"):
        exec(source, names)  # noqa: S102
    names["amdsmi_link_metrics_t__links"] = names["struct__links"]
    return names


def fields(package: dict[str, Any]) -> Iterator[Comparison]:
    lines = (HERE / "fields.txt").read_text().splitlines()
    header, *rows = (line.split() for line in lines if not line.startswith("#"))
    for row in rows:
        struct, *path = row[0].split(".")
        kind, offset = package[struct], 0
        for name in path:
            offset += getattr(kind, name).offset
            kind = dict(kind._fields_)[name]
        yield row[0], row[header.index("26.0")], f"{offset}+{ctypes.sizeof(kind)}"


def functions(package: dict[str, Any], used: set[str]) -> Iterator[Comparison]:
    """Each parameter's width, or the type that it points to if that is a struct."""

    def ours(kind: str) -> object:
        target = kind.removeprefix("*mut ")
        name = getattr(package.get(target), "__name__", "")
        if target != kind and name.startswith("struct_"):
            return name
        return 8 if target != kind or kind.endswith("_handle") else WIDTHS.get(kind, 4)

    def theirs(kind: Any) -> object:
        target = getattr(getattr(kind, "_type_", None), "__name__", "")
        return target if target.startswith("struct_") else ctypes.sizeof(kind)

    source = (BINDINGS / "functions.rs").read_text()
    for name, parameters in re.findall(r"pub static (\w+): [^(]*\((.*)\) ->", source):
        if name in used - LATER:
            kinds = re.findall(r": ([^,]+)", parameters)
            expected = [theirs(kind) for kind in package[name].argtypes]
            yield name, [ours(kind) for kind in kinds], expected


def constants(package: dict[str, Any], used: set[str]) -> Iterator[Comparison]:
    source = (BINDINGS / "types.rs").read_text()
    for name, value in re.findall(r"pub const (\w+): \w+ = \w+\(\s*(\d+)", source):
        if name in used - LATER:
            yield name, int(value), package.get(name)


def main(wheel: str) -> bool:
    package = declarations(wheel)
    source = "".join(path.read_text() for path in (CRATE / "src").glob("*.rs"))
    used = set(re.findall(r"\w+", re.sub(r'//.*|"\w+"', "", source)))
    groups = {
        "structs and fields": list(fields(package)),
        "functions": list(functions(package, used)),
        "constants": list(constants(package, used)),
    }
    agree = all(groups.values())
    for title, comparisons in groups.items():
        print(f"compared {len(comparisons)} {title}")
        for name, ours, theirs in comparisons:
            if ours != theirs:
                print(f"{name}: the crate has {ours}, and the package has {theirs}")
                agree = False
    return agree


if __name__ == "__main__":
    sys.exit(__doc__ if len(sys.argv) != 2 else not main(sys.argv[1]))
