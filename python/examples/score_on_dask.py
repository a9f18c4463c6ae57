"""Scores the rows of a .npy file in batches, on a Dask cluster.

usage: score_on_dask.py MODEL ROWS.npy SCORES.npy [SCHEDULER]

Without the address of a scheduler, it starts two workers on this machine.
"""

import sys
from typing import Any

import numpy as np
import ortolan
from dask.distributed import Client
from numpy.typing import NDArray

BATCH_ROWS = 256


def score(batch: NDArray[Any], session: ortolan.InferenceSession) -> Any:
    return session.run(None, {session.get_inputs()[0].name: batch})[0]


def main(model: str, rows_file: str, scores_file: str, scheduler: str | None = None) -> None:
    rows = np.load(rows_file)
    batches = [rows[start : start + BATCH_ROWS] for start in range(0, len(rows), BATCH_ROWS)]

    # Dask supplies the parallelism, so each run takes one thread.
    session = ortolan.InferenceSession(model, ortolan.SessionOptions(intra_op_num_threads=1))

    local = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with Client(scheduler, **({} if scheduler else local)) as client:
        # Each worker unpickles the session once, and uses it for all its batches.
        everywhere = client.scatter(session, broadcast=True, hash=False)
        scores = client.gather(client.map(score, batches, session=everywhere))
    np.save(scores_file, np.concatenate(scores))


if __name__ == "__main__":
    main(*sys.argv[1:])
