import json

from support import assert_switched, cached_project, on_both_models, run, run_model

# The client's own tests that skip themselves, because they need other hardware or the separate
# library onnxruntime-extensions.
MAY_SKIP = {
    "TestCUDASession",
    "TestCoreMLSession",
    "TestCoreMLV2Session",
    "TestCustomOpsLibrary",
    "TestDirectMLSession",
    "TestLoraAdapterOnCUDADevice",
    "TestOpenVINOSession",
    "TestRegisterCustomOpsLibrary",
    "TestTensorRTSession",
}


def compile_programs(folder):
    run("go", "build", "-o", "client", cwd=folder)
    run("go", "test", "-c", "-o", "suite", "github.com/yalue/onnxruntime_go", cwd=folder)


@on_both_models
def test_onnxruntime_go(library, official_library, model):
    client = cached_project("go", compile_programs) / "client"
    official = run_model([client, official_library], model)
    assert_switched(run_model([client, library], model), official, library)


def test_the_suite_of_onnxruntime_go(library, go_module, tmp_path):
    suite = cached_project("go", compile_programs) / "suite"
    env = {
        "ONNXRUNTIME_SHARED_LIBRARY_PATH": library,
        "LD_DEBUG": "files",
        "LD_DEBUG_OUTPUT": tmp_path / "loader",
    }
    report = run("go", "tool", "test2json", suite, "-test.v", cwd=go_module, env=env)

    events = [json.loads(line) for line in report.splitlines()]
    outcomes = {event["Test"]: event["Action"] for event in events if "Test" in event}
    assert {name for name, outcome in outcomes.items() if outcome != "pass"} <= MAY_SKIP
    assert len(outcomes) > 50
    assert any(f"calling init: {library}" in log.read_text() for log in tmp_path.glob("loader.*"))
