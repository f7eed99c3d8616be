"""A data folder's writer that runs in this process, and publishes only what its inbox gets."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

from newsvec.settings import PipelineSettings
from newsvec.streams.inputs.source import Source
from newsvec.streams.storage.folder import write_folder
from newsvec.streams.storage.folder.inbox import draining
from newsvec.workers.local.runtime import LocalRuntime


class Quiet(Source):
    def slots(self, context):
        yield None
        context.stop.wait()


@contextmanager
def running_writer(path):
    """Yield the inbox. Whatever is in it when the block ends is published first."""
    stop = Event()
    with write_folder(path) as folder, draining(path) as inbox, ThreadPoolExecutor(1) as pool:
        runtime = LocalRuntime(folder, PipelineSettings(), inbox=inbox)
        run = pool.submit(runtime.run, [Quiet()], stop=stop)
        try:
            yield inbox
        finally:
            stop.set()
            run.result()
