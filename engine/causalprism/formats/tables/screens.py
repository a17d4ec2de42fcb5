"""AnnData, in memory or as .h5ad: ``obs`` and the chosen genes, read a piece at a time."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from causalprism import limits
from causalprism.errors import InputError
from causalprism.formats.sources import File
from causalprism.formats.spelling import identifier
from causalprism.formats.tables.table import Table, column_names

_PIECE_CELLS = 2 * 10**7
_NAME_STARTS = re.compile(r"^|(?<=[\W_])|(?<=^sg)|(?<=^g)")
_NAME_ENDS = re.compile(r"$|(?=[\W_]|s?g\d)")


def read_h5ad(file: File, expect: Collection[str]) -> Table:
    try:
        import h5py
        from anndata.io import read_elem, sparse_dataset
    except ImportError as error:
        raise InputError("Reading .h5ad files needs a package: pip install anndata") from error
    try:
        with h5py.File(file.seekable()) as stored:
            counts = stored.get("layers/counts")
            matrix = stored.get("X") if counts is None else counts
            matrix = sparse_dataset(matrix) if isinstance(matrix, h5py.Group) else matrix
            obs, genes = read_elem(stored["obs"]), read_elem(stored["var"]).index
            return _table(file.name, obs, genes, matrix, counts is not None, expect)
    except (OSError, KeyError, AttributeError, RuntimeError) as error:
        raise InputError("This is no AnnData file, or it is damaged or cut short.") from error


def read_anndata(name: str, cells: Any, expect: Collection[str]) -> Table:
    is_layer = "counts" in cells.layers
    matrix = cells.layers["counts"] if is_layer else cells.X
    return _table(name, cells.obs, cells.var_names, matrix, is_layer, expect)


def genes_named(label: str, genes: Mapping[str, Any]) -> list[Any]:
    """The genes in a label such as STAT1g2, sgSTAT1_2 or A+B. ``genes`` has upper-case keys."""
    found, reached = [], 0
    ends = [match.start() for match in _NAME_ENDS.finditer(label)][::-1]
    for start in (match.start() for match in _NAME_STARTS.finditer(label)):
        end = next((end for end in ends if label[start:end].upper() in genes), 0)
        if reached <= start < end:
            found.append(genes[label[start:end].upper()])
            reached = end
    return found


def _table(
    name: str,
    obs: pd.DataFrame,
    genes: pd.Index,
    matrix: Any,
    is_layer: bool,
    expect: Collection[str],
) -> Table:
    if matrix is None or not len(obs) * len(genes):
        raise InputError("It holds no cells, no genes or no matrix X.")
    totals, expression, top, are_counts = np.zeros(len(obs)), np.zeros(len(genes)), 0.0, True
    for rows, columns, piece in _pieces(matrix):
        values = piece.data if hasattr(piece, "nnz") else piece
        top = max(top, values.max(initial=0))
        are_counts = are_counts and values.min(initial=0) >= 0 and (values == np.rint(values)).all()
        totals[rows] += np.ravel(piece.sum(axis=1, dtype=float))
        expression[columns] += np.ravel((piece if are_counts else abs(piece)).sum(axis=0))
    kept, notes = _choose_genes(obs, genes, expression, expect)
    kind = np.min_scalar_type(int(top)) if are_counts else np.float32
    block = np.empty((len(kept), len(obs)), kind)
    for rows, columns, piece in _pieces(matrix):
        first, last = np.searchsorted(kept, [columns.start, columns.stop])
        part = piece[:, kept[first:last] - columns.start]
        block[first:last, rows] = (part.toarray() if hasattr(part, "nnz") else part).T
    what = "raw counts" if are_counts else "measurements, as they are not all whole numbers from 0"
    notes.append(f"the values in {'the layer counts' if is_layer else 'X'} are read as {what}")
    own = {"total over all genes": totals} if are_counts else {}
    names = column_names([*genes[kept], *obs.columns, *own])[0]
    cells = [*block, *(column.array for _, column in obs.items()), *own.values()]
    frame = pd.DataFrame(dict(zip(names, cells, strict=True)), obs.index, copy=False)
    sentences = tuple(f"{name}: {note}." for note in notes)
    chosen, depth = tuple(names[: len(kept)]), names[-1] if own else None
    return Table(name, frame, "cell", notes=sentences, genes=chosen, depth=depth)


def _pieces(matrix: Any) -> Iterator[tuple[slice, slice, Any]]:
    """Blocks of rows or, if the matrix is stored by column, of columns."""
    height, width = matrix.shape
    by_column = getattr(matrix, "format", "") == "csc"
    step = max(_PIECE_CELLS // (height if by_column else width), 1)
    for start in range(0, width if by_column else height, step):
        some = slice(start, start + step)
        rows, columns = (slice(0, height), some) if by_column else (some, slice(0, width))
        piece = matrix[:, some] if by_column else matrix[some]
        yield rows, columns, piece if hasattr(piece, "nnz") else np.asarray(piece)


def _choose_genes(
    obs: pd.DataFrame, genes: pd.Index, expression: Any, expect: Collection[str]
) -> tuple[Any, list[str]]:
    """The genes that are expected. Failing any, those that ``obs`` names and the most expressed."""
    wanted = {identifier(name) for name in expect}
    if asked := [at for at, gene in enumerate(genes) if identifier(str(gene)) in wanted]:
        return np.array(asked), []
    room = min(limits.NODES, limits.GENE_CELLS // len(obs))
    if len(genes) <= room:
        return np.arange(len(genes)), []
    places = {str(gene).upper(): place for place, gene in enumerate(genes)}
    is_named = np.zeros(len(genes), bool)
    for _, column in obs.select_dtypes(exclude=["number", "bool"]).items():
        if len(labels := column.dropna().unique()) <= limits.CONDITIONS:
            is_named[[gene for text in labels for gene in genes_named(str(text), places)]] = True
    kept = np.sort(np.lexsort((-expression, ~is_named))[:room])
    named = f"the {is_named[kept].sum():,} that labels in obs name, and the most expressed others"
    return kept, [f"kept {room:,} of its {len(genes):,} genes: {named}"]
