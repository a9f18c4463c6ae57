import array

import pytest
from support import (
    CACHE,
    Result,
    assert_switched,
    node_project,
    on_both_models,
    run,
    run_model,
    switched,
)

ENGINE = "node_modules/onnxruntime-node/bin/*/linux/*/libonnxruntime.so.1"


@on_both_models
def test_onnxruntime_node(library, model):
    project = node_project("node")
    official = run_model(["node", project / "run.js"], model)
    with switched(project, ENGINE, library) as copy:
        assert_switched(run_model(["node", copy / "run.js"], model), official, library)


@pytest.mark.slow
def test_transformers_js(library, tmp_path):
    from huggingface_hub import hf_hub_download

    folder = CACHE / "clients" / "all-MiniLM-L6-v2"
    for file in ["config.json", "tokenizer.json", "tokenizer_config.json", "onnx/model.onnx"]:
        if not (folder / file).exists():
            hf_hub_download("Xenova/all-MiniLM-L6-v2", file, local_dir=folder)

    def embed(project):
        maps = run("node", project / "embed.js", folder, tmp_path / "embeddings")
        return Result(array.array("f", (tmp_path / "embeddings").read_bytes()), maps)

    project = node_project("transformers")
    with switched(project, ENGINE, library) as copy:
        assert_switched(embed(copy), embed(project), library)
