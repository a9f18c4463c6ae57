"""A project outside the checkout, against each way of getting the library."""

import os
import shutil

import pytest
from support import CHECKOUT, HERE, Model, assert_agree, catalog_model, engines_in, run, run_model


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    """An installation that has been moved since."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", build, "--prefix", folder / "before")
    return (folder / "before").rename(folder / "after")


@pytest.fixture(scope="module")
def check(official_library):
    """Checks that a program gives the official library's result for MobileNetV2."""
    model = Model(catalog_model("mobilenetv2") / "model.onnx", (1, 3, 224, 224))

    def check_program(program, official_program, engines):
        result = run_model([program], model)
        official = run_model([official_program], model, {"LD_PRELOAD": official_library})
        assert engines_in(official.maps) == {str(official_library)}
        assert engines_in(result.maps) == {str(engine.resolve()) for engine in engines}
        assert_agree(result, official, tolerance=1e-3)

    return check_program


def build_consumer(folder, *options):
    shutil.copytree(HERE / "consumer", folder / "source")
    run("cmake", "-S", folder / "source", "-B", folder, "-G", "Ninja", *options)
    run("cmake", "--build", folder, "--parallel", os.cpu_count())
    return folder / "with_shared", folder / "with_static"


@pytest.mark.slow
def test_find_package(prefix, check, tmp_path):
    shared, static = build_consumer(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    check(shared, shared, [prefix / "lib" / "libonnxruntime.so"])
    check(static, shared, [])


@pytest.mark.slow
def test_pkg_config(prefix, check, tmp_path):
    def compile_with(package):
        env = {"PKG_CONFIG_PATH": prefix / "lib" / "pkgconfig"}
        flags = run("pkg-config", "--cflags", "--libs", package, env=env).split()
        source, rpath = HERE / "consumer" / "main.cc", f"-Wl,-rpath,{prefix / 'lib'}"
        run("c++", "-std=c++17", source, *flags, rpath, "-o", tmp_path / package)
        return tmp_path / package

    shared, static = compile_with("ortolan"), compile_with("ortolan-static")
    check(shared, shared, [prefix / "lib" / "libonnxruntime.so"])
    check(static, shared, [])


@pytest.mark.slow
def test_fetch_content(check, tmp_path):
    """Builds the last commit from scratch, which takes minutes."""
    revision = run("git", "rev-parse", "HEAD", cwd=CHECKOUT).strip()
    shared, static = build_consumer(
        tmp_path, f"-DORTOLAN_REPOSITORY={CHECKOUT.as_uri()}", f"-DORTOLAN_REVISION={revision}"
    )
    check(shared, shared, tmp_path.glob("_deps/ortolan-build/lib/libonnxruntime.so"))
    check(static, shared, [])


def test_the_installed_tool_finds_its_library(prefix):
    demo = CHECKOUT / "demo"
    assert "digit" in run(
        prefix / "bin" / "ortolan", "run", demo / "digits.onnx", demo / "digit.png"
    )


def test_the_static_library_defines_only_the_entry_points(prefix):
    archive = prefix / "lib" / "libonnxruntime.a"
    symbols = run("nm", "--defined-only", "--extern-only", "--just-symbols", archive).split()
    assert [name for name in symbols if not name.endswith(":")] == [
        "OrtGetApiBase",
        "OrtSessionOptionsAppendExecutionProvider_CPU",
        "OrtolanGetApi",
    ]
