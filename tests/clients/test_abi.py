"""Our header against the official one, and the library's dynamic symbols."""

import ctypes
import re

import pytest
from support import CHECKOUT, run

OURS = CHECKOUT / "include" / "ortolan" / "c_api.h"
INCLUDE = ["-I", CHECKOUT / "include"]


def definitions(header, keyword) -> dict[str, str]:
    """The body of each struct or enum that a header defines, by name."""
    text = run("cc", "-E", "-P", "-x", "c", *INCLUDE, header)
    return dict(re.findall(rf"\b{keyword}\s+((?:Ort|ONNX|Graph|Exec)\w+)\s*{{([^{{}}]*)}}", text))


def members(body) -> list[str]:
    declarations = [text for text in body.split(";") if text.strip()]
    return [
        re.search(r"\(\s*\*\s*(\w+)\s*\)|(\w+)\s*$", text)[0].strip("(* \n)")
        for text in declarations
    ]


def enumerators(body) -> list[str]:
    return [item.split("=")[0].strip() for item in body.split(",") if item.strip()]


def facts(header, folder) -> list[str]:
    """Sizes, offsets, mangled types and values, as a compiler sees them through `header`."""
    structs, enums = definitions(header, "struct"), definitions(header, "enum")
    lines = []
    for name in definitions(OURS, "struct").keys() - {"OrtCustomHandleType"}:  # It is opaque.
        lines.append(f'printf("{name} %zu\\n", sizeof({name}));')
        for member in members(structs[name]):
            values = f"offsetof({name}, {member}), typeid(&{name}::{member}).name()"
            lines.append(f'printf("{name}.{member} %zu %s\\n", {values});')
    for name in definitions(OURS, "enum"):
        lines.append(f'printf("{name} %zu\\n", sizeof({name}));')
        lines += [f'printf("{item} %d\\n", {item});' for item in enumerators(enums[name])]

    includes = f'#include <cstddef>\n#include <cstdio>\n#include <typeinfo>\n#include "{header}"\n'
    (folder / "facts.cc").write_text(includes + "int main() {\n" + "\n".join(lines) + "\n}\n")

    run("c++", "-std=c++17", *INCLUDE, "facts.cc", "-o", "facts", cwd=folder)

    # "Do" marks a function as noexcept, which changes nothing about a call.
    return sorted(run(folder / "facts").replace("DoF", "F").splitlines())


def test_every_slot_enum_and_struct_agrees_with_the_official_header(go_module, tmp_path):
    ours = facts(OURS, tmp_path)
    assert sum(fact.startswith("OrtApi.") for fact in ours) == 428
    assert ours == facts(go_module / "onnxruntime_c_api.h", tmp_path)


@pytest.mark.parametrize("header", ["c_api.h", "extensions.h"])
def test_the_headers_are_c99(header):
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only"]
    run("cc", *flags, *INCLUDE, "-x", "c", OURS.parent / header)


def test_no_slot_is_null(library):
    table = ctypes.POINTER(ctypes.c_void_p)
    entry = ctypes.CDLL(str(library)).OrtGetApiBase
    entry.restype = table
    api = ctypes.CFUNCTYPE(table, ctypes.c_uint32)(entry()[0])(31)

    structs = definitions(OURS, "struct")
    slots = members(structs["OrtApi"])
    compile_api = ctypes.CFUNCTYPE(table)(api[slots.index("GetCompileApi")])()
    assert [name for index, name in enumerate(slots) if not api[index]] == []
    assert all(compile_api[: len(members(structs["OrtCompileApi"]))])


def test_the_status_page_is_up_to_date():
    run("python3", CHECKOUT / "tools" / "c_api_status.py", "--check")
