"""Running trials through joblib: in this process, in several, or on a Dask cluster."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import joblib

from causalprism import limits
from causalprism.errors import Cancelled, InputError
from causalprism.progress import Progress, silent
from causalprism.study.runs import Run

Task = Callable[[Progress], list[Run]]

_SECONDS_TO_CONNECT = 10


@contextmanager
def pool(workers: int | None, scheduler: str | None) -> Iterator[Any]:
    """A ``joblib.Parallel``. With neither argument, ``joblib.parallel_config`` decides."""
    if workers is not None and scheduler is not None:
        raise InputError("Give a number of workers or a Dask scheduler, not both.")
    if workers is not None:
        workers = limits.whole(workers, "The number of workers")
        limits.require_within(limits.STUDY_WORKERS, workers, "workers")
    options = {"n_jobs": workers, "return_as": "generator_unordered", "batch_size": 1}
    with ExitStack() as stack:
        if scheduler is None:
            parallel = joblib.Parallel(**options)
        else:
            client = stack.enter_context(_connect(scheduler))
            # Left at once, or the cluster would also get the caller's other joblib work.
            with joblib.parallel_config(backend="dask", client=client, n_jobs=-1):
                parallel = joblib.Parallel(**options)
        yield parallel


def as_finished(
    parallel: Any, tasks: Iterable[Task], pulse: Callable[[], object]
) -> Generator[Run, None, None]:
    """The runs of each task as it ends. ``pulse`` is called often, and may raise ``Cancelled``."""
    # A callback cannot reach another process, so there it is called between tasks only.
    watch: Progress = (lambda done, doing: pulse()) if parallel.n_jobs == 1 else silent
    pulse()
    outputs = parallel(joblib.delayed(task)(watch) for task in tasks)
    try:
        for runs in outputs:
            yield from runs
            pulse()
    finally:
        # Closing joblib's generator also stops the workers, but warns of the work that is dropped.
        with suppress(Cancelled):
            outputs.throw(Cancelled())


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A Dask cluster needs causalprism's extra named 'dask'.") from None
    if not address.strip():  # Dask would start a cluster of its own
        raise InputError("A Dask scheduler's address looks like tcp://host:8786; got nothing.")
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
