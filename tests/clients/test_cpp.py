import pytest
from support import assert_switched, cached_project, run, run_model


@pytest.mark.slow
def test_a_program_linked_against_the_official_library(library, official_library, model):
    def compile_program(folder):
        package = "onnxruntime-cpp=1.24.2=*cpu"
        create = ["micromamba", "create", "--yes", "--no-deps", "--channel", "conda-forge"]
        run(*create, "--prefix", folder / "official", package)
        header = next((folder / "official").rglob("onnxruntime_cxx_api.h"))
        compiler = ["c++", "-std=c++17", "-I", header.parent, "-o", "client"]
        run(*compiler, "client.cc", official_library, cwd=folder)

    client = [cached_project("cpp", compile_program) / "client"]
    assert "OrtGetApiBase@VERS_" in run("nm", "--dynamic", *client)

    official = run_model(client, model, {"LD_LIBRARY_PATH": official_library.parent})
    ours = run_model(client, model, {"LD_LIBRARY_PATH": library.parent})
    assert_switched(ours, official, library)
