"""AnnData, in memory or as .h5ad: ``obs`` and the chosen genes, read a piece at a time."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from causalprism import limits
from causalprism.arrays import Booleans
from causalprism.errors import InputError
from causalprism.formats.sources import File
from causalprism.formats.spelling import identifier
from causalprism.formats.tables.table import Table, column_names
from causalprism.phrases import plural

TOTAL = "total over all genes"

_PIECE_CELLS = 2 * 10**7
_WHOLE = re.compile(r"^X$|(?i:raw|count|umi)")
_GENE_TYPE = "Gene Expression"
_SYMBOLS = re.compile(r"(gene)?symbols?|(gene|feature)names?")
_NAME_STARTS = re.compile(r"^|(?<=[\W_])|(?<=^sg)|(?<=^g)")
_NAME_ENDS = re.compile(r"$|(?=[\W_]|s?g\d)")

Matrices = Mapping[str, tuple[pd.DataFrame, Any]]
"""The genes and the values, by what messages call the place where they are kept."""


def read_h5ad(file: File, expect: Collection[str]) -> Table:
    try:
        import h5py
        from anndata.io import read_elem, sparse_dataset
    except ImportError as error:
        raise InputError("Reading .h5ad files needs a package: pip install anndata") from error
    try:
        with h5py.File(file.seekable()) as stored:
            obs, genes = read_elem(stored["obs"]), read_elem(stored["var"])
            found = {
                f"the layer {name}": (genes, one) for name, one in stored.get("layers", {}).items()
            }
            found["X"] = genes, stored.get("X")
            if "raw/X" in stored:
                found["raw"] = read_elem(stored["raw/var"]), stored["raw/X"]
            for place, (own, one) in found.items():
                found[place] = own, sparse_dataset(one) if isinstance(one, h5py.Group) else one
            return _table(file.name, obs, found, expect)
    except (OSError, KeyError, AttributeError, RuntimeError) as error:
        raise InputError("This is no AnnData file, or it is damaged or cut short.") from error


def read_anndata(name: str, cells: Any, expect: Collection[str]) -> Table:
    found = {f"the layer {key}": (cells.var, one) for key, one in cells.layers.items() if key}
    found["X"] = cells.var, cells.X
    if cells.raw is not None:
        found["raw"] = cells.raw.var, cells.raw.X
    return _table(name, cells.obs, found, expect)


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


def _rawest(found: Matrices) -> str:
    """The layer of counts. Failing that X, unless another matrix is nearer to raw counts."""
    if "the layer counts" in found:
        return "the layer counts"

    def rawness(place: str) -> tuple[bool, bool]:
        piece = next(_pieces(found[place][1]))[2]
        values = piece.data if hasattr(piece, "nnz") else piece
        return _are_counts(values), values.min(initial=0) >= 0

    # Other layers, such as spliced, hold only a part of the molecules.
    places = sorted(filter(_WHOLE.search, found), key=lambda place: place != "X")
    return max(places, key=rawness) if places[1:] else next(iter(places or found))


def _are_counts(values: Any) -> bool:
    return bool(values.min(initial=0) >= 0 and (values == np.rint(values)).all())


def _table(name: str, obs: pd.DataFrame, found: Matrices, expect: Collection[str]) -> Table:
    found = {place: one for place, one in found.items() if one[1] is not None and len(one[0])}
    if not (found and len(obs)):
        raise InputError("It holds no cells, no genes or no matrix X.")
    var, matrix = found[place := _rawest(found)]
    genes = _gene_names(var, expect)
    if place == "raw" and "X" in found and len(left := found["X"][0]) <= _room(len(obs)):
        # raw still has the genes that the user dropped.
        expect = expect or _gene_names(left, ()).tolist()
    is_gene = _are_genes(var)
    totals, expression, top, are_counts = np.zeros(len(obs)), np.zeros(len(genes)), 0.0, True
    for rows, columns, piece in _pieces(matrix):
        values = piece.data if hasattr(piece, "nnz") else piece
        top = max(top, values.max(initial=0))
        are_counts = are_counts and _are_counts(values)
        totals[rows] += piece @ is_gene[columns].astype(float)
        expression[columns] += np.ravel((piece if are_counts else abs(piece)).sum(axis=0))
    places = np.flatnonzero(is_gene)
    kept, notes = _choose_genes(obs, genes[places], expression[places], expect)
    kept = places[kept]
    if others := len(genes) - len(places):
        notes.append(f"left out {plural(others, 'feature')} of other types than {_GENE_TYPE}")
    kind = np.min_scalar_type(int(top)) if are_counts else np.float32
    block = np.empty((len(kept), len(obs)), kind)
    for rows, columns, piece in _pieces(matrix):
        first, last = np.searchsorted(kept, [columns.start, columns.stop])
        part = piece[:, kept[first:last] - columns.start]
        block[first:last, rows] = (part.toarray() if hasattr(part, "nnz") else part).T
    notes.append(f"the values in {place} are {'raw counts' if are_counts else 'not raw counts'}")
    own = {TOTAL: totals} if are_counts else {}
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


def _gene_names(var: pd.DataFrame, expect: Collection[str]) -> pd.Index:
    """Symbols in place of Ensembl's numbers, since guides are named for the symbols."""
    symbols = [name for name in var if _SYMBOLS.fullmatch(identifier(str(name)))]
    if not symbols or not str(var.index[0]).startswith("ENS") or var.index.isin(expect).any():
        return var.index
    return pd.Index(np.where(var[symbols[0]].isna(), var.index, var[symbols[0]]))


def _are_genes(var: pd.DataFrame) -> Booleans:
    """Cell Ranger also counts antibodies, and the guides themselves, which mark every cell."""
    types = var.get("feature_types")
    is_gene = np.zeros(len(var), bool) if types is None else np.asarray(types == _GENE_TYPE, bool)
    return is_gene if is_gene.any() else ~is_gene


def _room(cells: int) -> int:
    return min(limits.NODES, limits.GENE_CELLS // cells)


def _choose_genes(
    obs: pd.DataFrame, genes: pd.Index, expression: Any, expect: Collection[str]
) -> tuple[Any, list[str]]:
    """The genes that are expected. Failing any, those that ``obs`` names and the most expressed."""
    wanted = {identifier(name) for name in expect}
    if asked := [at for at, gene in enumerate(genes) if identifier(str(gene)) in wanted]:
        return np.array(asked), []
    room = _room(len(obs))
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
