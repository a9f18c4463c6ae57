"""Programs that were linked against an old build of ONNX Runtime, or one for GPUs."""

import os
import subprocess

import pytest
from support import CHECKOUT, run

# It stands in for that build at the time of the link, and would be plain to see in a run.
OTHER_BUILD = """
#include <stdlib.h>
void* OrtGetApiBase(void) { exit(9); }
void* OrtSessionOptionsAppendExecutionProvider_CUDA(void* options, int device) { exit(9); }
"""

PROGRAM = """
#include <ortolan/c_api.h>
#include <stdio.h>
OrtStatus* OrtSessionOptionsAppendExecutionProvider_CUDA(OrtSessionOptions*, int);
int main(void) {
  const OrtApi* api = OrtGetApiBase()->GetApi(14);
  OrtSessionOptions* options;
  api->CreateSessionOptions(&options);
  puts(api->GetErrorMessage(OrtSessionOptionsAppendExecutionProvider_CUDA(options, 0)));
  return OrtGetApiBase() == NULL;
}
"""


@pytest.mark.parametrize(
    ("release", "suffix"), [("1.14.1", "1.14.1"), ("1.18.0", "1.18.0"), ("1.22.0", "1")]
)
def test_they_start_on_ortolan_and_can_say_so(library, tmp_path, release, suffix):
    name = f"libonnxruntime.so.{suffix}"
    (tmp_path / "other.c").write_text(OTHER_BUILD)
    (tmp_path / "versions").write_text(f"VERS_{release} {{ global: Ort*; }};")
    (tmp_path / "main.c").write_text(PROGRAM)
    linking = f"-Wl,-soname,{name},--version-script,versions"
    run("cc", "-shared", "-fPIC", "other.c", linking, "-o", name, cwd=tmp_path)
    own_folder = "-Wl,-z,now,--enable-new-dtags,-rpath,$ORIGIN"
    run("cc", "-I", CHECKOUT / "include", "main.c", name, own_folder, "-o", "main", cwd=tmp_path)
    assert subprocess.run([tmp_path / "main"]).returncode == 9

    env = os.environ | {"LD_LIBRARY_PATH": str(library.parent)}
    quiet, loud = (
        subprocess.run(
            [tmp_path / "main"], env=env | extra, capture_output=True, text=True, check=True
        )
        for extra in ({}, {"ORTOLAN_ANNOUNCE": "1"})
    )
    assert quiet.stdout.endswith("_CUDA: Ortolan runs on the CPU only\n") and quiet.stderr == ""
    (line,) = loud.stderr.splitlines()
    assert line.startswith("Ortolan ") and line.endswith(f"from {library.parent / name}")
