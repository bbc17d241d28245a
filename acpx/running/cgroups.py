"""The memory limits of a container or a Slurm job, which Linux keeps in control groups."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def memory_limits(root: Path = Path("/")) -> Iterator[int]:
    """In bytes: that of this process's group, and of each group above it. Versions 1 and 2 keep them differently."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers in ("", "memory"):
                name, own = "memory.limit_in_bytes" if controllers else "memory.max", Path(group.lstrip("/"))
                for each in (own, *own.parents):
                    with suppress(OSError, ValueError):  # It is outside the container, or says "max".
                        yield int((root / "sys/fs/cgroup" / controllers / each / name).read_text())
