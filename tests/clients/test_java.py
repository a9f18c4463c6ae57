import pytest
from support import assert_switched, cached_project, run, run_model

VERSION = "1.29.0"
JAR = f"onnxruntime-{VERSION}.jar"


def compile_program(folder):
    artifact = f"-Dartifact=com.microsoft.onnxruntime:onnxruntime:{VERSION}"
    run("mvn", "--batch-mode", "dependency:copy", artifact, "-DoutputDirectory=.", cwd=folder)
    run("javac", "-cp", JAR, "Client.java", cwd=folder)


@pytest.mark.slow
def test_the_official_java_binding(library, model):
    project = cached_project("java", compile_program)
    java = ["java", "-cp", f"{project}:{project / JAR}"]
    switch = f"-Donnxruntime.native.onnxruntime.path={library}"

    official = run_model([*java, "Client"], model)
    assert_switched(run_model([*java, switch, "Client"], model), official, library)
