"""The sizes past which input is refused at once. ``docs/limits.md`` states them for users."""

from numbers import Integral

from causalprism.errors import InputError

UPLOAD_BYTES = 200 * 10**6
UNPACKED_BYTES = 10**9
PARQUET_CELLS = 2 * 10**8
EMPTY_SHEET_CELLS = 10**6
GENE_CELLS = 2 * 10**8
CONDITIONS = 5_000
NODES = 2_000
DOT_DEPTH = 6
CPD_CELLS = 10**7
STATES = 200
SAMPLE_CELLS = 10**9
LIFTED_TARGETS = 2_000
WORKBENCH_ROWS = 2**20
WORKBENCH_TARGETS = 100
LINK_BYTES = 10**6
BINDER_LINK_BYTES = 8_000
KEPT_BYTES = 100 * 10**6
CANDIDATE_CAUSES = 5_000
WINDOW_CELLS = 2 * 10**9
SERIES_STEPS = 5 * 10**7
RESPONSE_LAGS = 10_000
STORY_DAYS = 20_000
STUDY_PROBLEMS = 100_000
STUDY_NODES = 100
STUDY_CELLS = 2**26
STUDY_PANEL_CELLS = 2_500_000
STUDY_WORKERS = 256


def require_within(limit: int, count: int, what: str) -> None:
    """Refuse a ``count`` past ``limit``. ``what`` is a plural, such as "states in column 'A'"."""
    if count > limit:
        raise InputError(f"There are {count:,} {what}; the limit is {limit:,}.")


def whole(value: object, what: str, *, least: int = 1) -> int:
    """``value``, once it is known to be a whole number. ``what`` starts the refusal."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{what} is a whole number from {least} up; got {value!r}.")
    return int(value)
