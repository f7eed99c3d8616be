"""Each check runs in a process of its own, since other tests load kernels too."""

import gc
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
from numba.core.registry import CPUDispatcher

from newsvec.workers.stages.kernels import load_kernels
from newsvec.workers.warm_up import warm_up
from tests.support.news import generated_slots, publish


def loaded_kernels():
    """Return each kernel that was called from Python, with the types that it was given."""
    return {
        (kernel.py_func.__module__, kernel.__name__, str(types))
        for kernel in gc.get_objects()
        if type(kernel) is CPUDispatcher
        for types in kernel.signatures
    }


def loaded_late(prepare, slots, path):
    prepare()
    before = loaded_kernels()
    assert before
    publish(path, generated_slots(slots))
    return loaded_kernels() - before


@pytest.mark.parametrize(("prepare", "slots"), [(warm_up, 12), (load_kernels, 1)])
def test_a_run_needs_no_kernel_that_was_left_out(prepare, slots, tmp_path):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        assert process.submit(loaded_late, prepare, slots, tmp_path).result() == set()
