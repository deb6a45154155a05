"""A program in a pseudo-terminal."""

import contextlib
import os
import pty
import select
import subprocess
import termios


class Terminal:
    def __init__(self, job, descriptor):
        self.job, self._descriptor, self._unread = job, descriptor, b""

    def type(self, keys, *expected):
        """Waits for each of the texts in turn. Gives what was printed up to the last."""
        os.write(self._descriptor, keys.encode())
        printed = b""
        for text in expected:
            while text.encode() not in self._unread:
                assert select.select([self._descriptor], [], [], 60)[0], self._unread
                self._unread += os.read(self._descriptor, 4096)
            before, found, self._unread = self._unread.partition(text.encode())
            printed += before + found
        return printed.decode().replace("\r", "")


@contextlib.contextmanager
def terminal(command, variables, size=(24, 80)):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, size)
    variables = variables | {"TERM": "xterm", "LC_ALL": "C.UTF-8"}
    job = subprocess.Popen(command, env=variables, preexec_fn=lambda: os.login_tty(os.dup(theirs)), pass_fds=[theirs])
    try:
        yield Terminal(job, ours)
    finally:
        job.kill()
        job.wait()
        os.close(ours)
        os.close(theirs)
