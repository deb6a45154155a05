from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from typing import Any

# With the digest and a step's number, this stays within the 100 bytes of a commit id.
_LABEL_BYTES = 56


def commit_id(context: Mapping[str, Any], step: int = 0, *, repeat_when_cleared: bool = False) -> str:
    """An id that is the same for each try of a task instance, and differs for every other.

    `context` is the task's. A task that makes several writes gives each its own `step`. With `repeat_when_cleared`,
    clearing the task gives it a new id, which its retries then share.
    """
    task = context["ti"]
    identity = [task.dag_id, task.task_id, task.run_id, -1 if task.map_index is None else task.map_index]
    if repeat_when_cleared:
        # Clearing a task raises its max_tries, and a retry does not.
        identity.append(task.max_tries)
    digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]
    label = f"{task.dag_id}.{task.task_id}".encode()[:_LABEL_BYTES].decode(errors="ignore")
    return f"{label}:{digest}:{step}"
