"""The cache of compiled kernels."""

import os
import shutil
import subprocess
import sys

import pytest

from support import ROOT, python


@pytest.mark.slow
def test_a_kernel_follows_a_change_to_the_rules_that_it_inlines(tmp_path):
    shutil.copytree(ROOT / "envs", tmp_path / "envs", ignore=shutil.ignore_patterns("__pycache__"))
    folder = tmp_path / "envs/jumping_pegs"
    jit = "from jumping_pegs.utils.jit import compiled, inlined\n"
    kernel = "from jumping_pegs.rule import rule\n@compiled\ndef kernel():\n    return rule()\n"
    (folder / "kernel.py").write_text(jit + kernel)
    code = "from jumping_pegs.kernel import kernel as k; print(k(), len(k.stats.cache_hits))"

    outputs = []
    for value in (1, 1, 22):
        (folder / "rule.py").write_text(f"{jit}@inlined\ndef rule():\n    return {value}\n")
        command = [sys.executable, "-c", code]
        outputs.append(subprocess.check_output(command, cwd=tmp_path / "envs", text=True).strip())
    assert outputs == ["1 0", "1 1", "22 0"]


@pytest.mark.slow
def test_an_emptied_cache_file_is_compiled_again(tmp_path):
    code = "import jumping_pegs; print(jumping_pegs.successors('1-1', ['W_B'])[1].sum())"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    for pattern in ("*.nbi", "*.nbc"):
        assert python(code, env=environment) == "2\n"
        files = list(tmp_path.rglob(pattern))
        assert files
        for file in files:
            file.write_bytes(b"")
    assert python(code, env=environment) == "2\n"
