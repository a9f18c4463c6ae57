from support import run


def test_the_official_library_passes_our_tests_of_the_c_api(build, official_library):
    """So those tests state ONNX Runtime's behaviour, and not only ours."""
    env = {"ORTOLAN_TEST_LIBRARY": official_library}
    assert "PASSED" in run(build / "tests" / "capi_test", "--gtest_filter=-Own*", env=env)
