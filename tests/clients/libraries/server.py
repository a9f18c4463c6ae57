"""An application for uvicorn and for gunicorn. It answers with its process, engine and scores."""

import json
import os

import numpy as np
import onnxruntime

session = onnxruntime.InferenceSession(os.environ["MODEL"])


def answer():
    (scores,) = session.run(None, {"picture": np.ones((1, 1, 16, 16), np.float32)})
    return json.dumps([os.getpid(), onnxruntime.get_build_info(), scores.tolist()]).encode()


async def asgi(scope, receive, send):
    if scope["type"] == "http":
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await send({"type": "http.response.body", "body": answer()})


def wsgi(environment, start_response):
    start_response("200 OK", [])
    return [answer()]
