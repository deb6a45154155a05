"""The rules that say which requests fail, and how."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tools.s3lab.routes import HANDLERS

ACTIONS = "error error_after error_200 drop drop_before hang hang_after drip busy overwrite oss key_error key_omit"


@dataclass(slots=True)
class Rule:
    action: str
    op: str = "*"
    key: str = ""
    nth: int = 0
    times: int = 1
    status: int = 503
    code: str = "SlowDown"
    limit: int = 0
    seen: int = 0

    def __post_init__(self) -> None:
        if self.action not in ACTIONS.split() or self.op not in ("*", *HANDLERS):
            raise ValueError(f"action is one of {ACTIONS}; op one of * {' '.join(HANDLERS)}")
        self.nth, self.times, self.status = int(self.nth), int(self.times), int(self.status)
        self.op = "DeleteObjects" if self.action.startswith("key_") else self.op
        re.compile(self.key)

    def fires(self, op: str, keys: list[str]) -> bool:
        if self.op not in ("*", op) or not any(re.search(self.key, key) for key in keys):
            return False
        self.seen += 1
        spent = self.nth > 0 and self.times > 0 and self.seen >= self.nth + self.times
        return self.seen >= self.nth and not spent
