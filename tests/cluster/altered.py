"""The regweave command with one thing changed, which its first argument names."""

import os
import signal
import sys

from regweave.cli.main import main
from regweave.contract.workers import SHARDS, shard_name
from regweave.inference import _exact, _shards
from regweave.runtime import engine_workers, replicas

match sys.argv.pop(1):
    case "tiny-shards":
        _exact.TASK_SECONDS = engine_workers.SHARD_SECONDS = 1e-9
    case "other-version":
        replicas.code_version = lambda: "other"
    case "poison":

        def fatal(*args):
            """Kills its process on the first task of a job whose prior has the shape 13."""
            size, start, _, shape, _ = args[-5:]
            if (size, start, shape) == (2, 0, 13):
                os.kill(os.getpid(), signal.SIGKILL)
            return _shards.score_sets(*args)

        SHARDS[shard_name(_shards.score_sets)] = fatal
main()
