import pytest
from support import assert_switched, cached_project, run, run_model


@pytest.mark.slow
def test_ort_with_load_dynamic(library, official_library, model):
    project = cached_project("rust", lambda folder: run("cargo", "build", cwd=folder))
    client = [project / "target" / "debug" / "client"]
    official = run_model(client, model, {"ORT_DYLIB_PATH": official_library})
    assert_switched(run_model(client, model, {"ORT_DYLIB_PATH": library}), official, library)
