"""What a tarball holds, and what its binaries need."""

import json
import re

from support import run


def test_the_checksum_is_the_tarballs(package):
    run("sha256sum", "--check", f"{package.tarball.name}.sha256", cwd=package.tarball.parent)


def test_everything_is_there(package):
    assert f"{package.root.name}.tar.gz" == package.tarball.name
    for path in [
        "bin/ortolan",
        "lib/libonnxruntime.so.1",
        "lib/libonnxruntime.a",
        "lib/cmake/Ortolan/OrtolanConfig.cmake",
        "lib/pkgconfig/ortolan.pc",
        "include/ortolan/c_api.h",
        "include/ortolan/ortolan.hpp",
        "share/doc/ortolan/LICENSE",
        "share/doc/ortolan/NOTICE",
    ]:
        assert (package.root / path).stat().st_size > 0

    notices = {path.name for path in (package.root / "share/doc/ortolan/third-party").iterdir()}
    assert notices >= {"onnx", "protobuf", "abseil", "re2", "cpuinfo", "eigen", "nlohmann_json"}


def test_the_library_is_stripped_and_small(package):
    assert ".symtab" not in run(package.binary("readelf"), "--sections", package.library)
    assert package.library.stat().st_size <= (7_000_000 if package.arch == "aarch64" else 8_000_000)


def test_the_binaries_need_glibc_2_28_and_no_folder(package):
    for binary in (package.library, package.tool):
        text = run(package.binary("readelf"), "--wide", "--dynamic", "--version-info", binary)
        for name in re.findall(r"Shared library: \[(.+)\]", text):
            assert re.match(r"lib(c|m|dl|rt|pthread)\.so|ld-linux", name)
        assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", text)) <= 28
        assert "RPATH" not in text and "RUNPATH" not in text


def test_the_demo_runs_where_it_is_unpacked(package):
    demo = package.root / "share/ortolan/demo"
    command = [
        package.tool,
        "run",
        demo / "digits.onnx",
        demo / "digit.png",
        "--top",
        "1",
        "--json",
    ]
    (output,) = json.loads(run(*package.emulator(), *command))["outputs"]
    assert output["top"][0][0]["index"] == 7


def test_a_program_links_with_the_static_library(package, tmp_path):
    (tmp_path / "main.c").write_text(
        "#include <ortolan/c_api.h>\n#include <stdio.h>\n"
        "int main(void) { puts(OrtGetApiBase()->GetApi(17)->GetBuildInfoString()); }"
    )
    flags = ["-I", package.root / "include", package.root / "lib/libonnxruntime.a"]
    run(
        package.binary("gcc"),
        "main.c",
        *flags,
        "-static-libgcc",
        "-lm",
        "-ldl",
        "-pthread",
        cwd=tmp_path,
    )
    assert run(*package.emulator(), tmp_path / "a.out").startswith("Ortolan")
