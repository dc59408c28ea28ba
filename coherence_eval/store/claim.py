"""An empty file whose name says which process holds a lock, or is trying to take it."""

import os
import re
import secrets
import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from coherence_eval.files import digest, safe_name

_NAME = re.compile(r"(?P<of>.+)@(?P<host>[\w.-]+)@(?P<pid>[0-9]{1,9})@(?P<space>\w+)@\w+(?P<flock>\.flock)?\.lock")


@dataclass(frozen=True)
class Claim:
    """No name is used twice, so removing a dead process's claim can never remove a live one's."""

    path: Path
    of: str
    """The lock's name, without its suffix."""
    host: str
    pid: int
    space: str
    """Where the pid has a meaning."""
    has_flock: bool

    @staticmethod
    def new_path(lock: Path, *, has_flock: bool) -> Path:
        fields = lock.stem, safe_name(socket.gethostname()), os.getpid(), _pid_space(), secrets.token_hex(4)
        return lock.with_name("@".join(map(str, fields)) + (".flock.lock" if has_flock else ".lock"))

    @classmethod
    def at(cls, path: Path) -> "Claim | None":
        if not (name := _NAME.fullmatch(path.name)):
            return None
        return cls(path, name["of"], name["host"], int(name["pid"]), name["space"], bool(name["flock"]))

    @property
    def is_dead(self) -> bool:
        """Known to be. Nothing can be known of a process on another node or in another container."""
        if self.space != _pid_space():
            return False
        try:
            with suppress(PermissionError):
                os.kill(self.pid, 0)
        except ProcessLookupError:
            return True
        return False

    def of_its_process(self) -> list[Path]:
        """This one and the process's others in and under its folder: a run locks every file that it writes."""
        claims = filter(None, map(self.at, self.path.parent.rglob("*.lock")))
        return sorted({self.path, *(one.path for one in claims if (one.space, one.pid) == (self.space, self.pid))})


def _pid_space() -> str:
    """Host names alone will not do: containers share their node's, and some nodes are all called localhost."""
    marks = [socket.gethostname()]
    with suppress(OSError):
        marks.append(Path("/proc/sys/kernel/random/boot_id").read_text(encoding="ascii"))
    with suppress(OSError):
        marks.append(os.readlink("/proc/self/ns/pid"))
    return digest(marks)[:12]
