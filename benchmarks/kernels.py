"""Compile the shipped studies for an H100, down to machine code, on a machine that has none.

    pip install ".[compile]"        # Python 3.12 or later, on Linux
    python -m benchmarks.kernels [STUDY ...]

It shows each program's kernels a generation, the scoring kernel's registers and spills, and the time to compile.
It says nothing of the time to run.
"""

import os
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import IO, Any

import jax
from jax.experimental import topologies

from acpx.core.keys import without_keys
from acpx.running.batch import chunk_of
from acpx.running.checkpoint import ActiveRun
from acpx.scoring.gpu import GPUScorer
from acpx.settings.config import SHIPPED
from benchmarks.programs import batches_of
from benchmarks.timing import print_table

LAUNCHED = {"fusion", "custom-call", "copy", "sort", "while", "conditional"}


@cache
def h100() -> list[Any]:
    card = Path(__file__).with_name("h100.txtpb").read_text()
    return topologies.get_topology_desc(platform="cuda", target_config=card, topology="1x1x1").devices


def h100_batches(config: str | None, settings: dict[str, Any]) -> list[list[ActiveRun]]:
    """They are planned for two CPU devices, since a card that is not there cannot say how much memory it has."""
    batches = batches_of(config, settings, jax.devices("cpu")[:1] * 2)
    for batch in batches:
        program = replace(batch[0].program, devices=tuple(h100()))
        for each in batch:
            each.program = program
    return batches


def compile_for_h100(batch: list[ActiveRun], in_kernel: bool = True) -> dict[str, Any]:
    scorer = GPUScorer(batch[0].program.agent, in_kernel)
    program = replace(
        batch[0].program, scorer=replace(scorer, in_kernel=in_kernel and not scorer.why_not_these_parts())
    )
    stack = jax.eval_shape(jax.vmap(without_keys, None, axis_size=len(batch)), program.layout)
    shapes = jax.tree.map(
        lambda a: jax.ShapeDtypeStruct(a.shape, jax.dtypes.canonicalize_dtype(a.dtype), sharding=program.placement),
        (chunk_of(batch, 1), stack),
    )
    os.environ["MOSAIC_GPU_DUMP_PTXAS"] = "1"
    with _output() as printed:
        started = time.perf_counter()
        text = jax.jit(program.run_stack).lower(*shapes).compile().as_text() or ""
        seconds = time.perf_counter() - started
        printed.seek(0)
        assembler = printed.read().decode()
    launched = _a_generation(text)
    return {
        "kernels": len(launched),
        "scoring": sum("mosaic_gpu" in line for _, line in launched),
        "sorts": sum(name == "sort" or "Sort" in line.partition("metadata")[0] for name, line in launched),
        "loops": sum(name == "while" for name, _ in launched),
        "registers": max(map(int, re.findall(r"Used (\d+) registers", assembler)), default=None),
        "spilled bytes": max(map(int, re.findall(r"(\d+) bytes spill stores", assembler)), default=None),
        "compile s": seconds,
    }


def _a_generation(text: str) -> list[tuple[str, str]]:
    """What is launched in the body of the loop over a block of generations, which is inside the loop over blocks."""
    bodies = dict(re.findall(r"^(?:ENTRY )?%?([\w.-]+) [^\n]*\{\n(.*?)^\}", text, re.DOTALL | re.MULTILINE))

    def launched(name: str) -> Iterator[tuple[str, str]]:
        for operation, line in (
            (found[1], found.string)
            for line in bodies[name].splitlines()
            if (found := re.search(r"[\])}] ([a-z-]+)\(", line))
        ):
            if operation == "call":
                yield from launched(re.findall(r"to_apply=%?([\w.-]+)", line)[0])
            elif operation in LAUNCHED:
                yield operation, line

    body = re.findall(r"^ENTRY %?([\w.-]+)", text, re.MULTILINE)[0]
    for _ in range(2):
        loops = [re.findall(r"body=%?([\w.-]+)", line)[0] for name, line in launched(body) if name == "while"]
        body = max(loops, key=lambda name: len(bodies[name]))
    return list(launched(body))


@contextmanager
def _output() -> Iterator[IO[bytes]]:
    """What is printed meanwhile, by the assembler too."""
    with tempfile.TemporaryFile() as file:
        kept = {stream: os.dup(stream) for stream in (1, 2)}
        try:
            for stream in kept:
                os.dup2(file.fileno(), stream)
            yield file
        finally:
            for stream, copy in kept.items():
                os.dup2(copy, stream)
                os.close(copy)


def main(studies: list[str]) -> None:
    jax.config.update("jax_platforms", "cpu")
    rows, seen = [], set()
    for study in studies:
        for batch in h100_batches(study, {}):
            if batch[0].program not in seen:
                seen.add(batch[0].program)
                spec = batch[0].run.spec
                name = {"study": study, "controller": spec.controller.name, "feedback": spec.mechanisms.feedback}
                rows.append(name | {"runs": len(batch)} | compile_for_h100(batch))
    print_table(rows)


if __name__ == "__main__":
    shipped = sorted(path.stem for path in SHIPPED.glob("*.toml") if not path.stem.startswith("pigeon"))
    main(sys.argv[1:] or sorted(shipped, key=lambda name: name != "paper"))
