"""Files with a word on each row and its tag in a column: CoNLL-2003, WNUT, UNER and CoNLL-U Plus."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from seqkit.errors import InputError
from seqkit.settings.annotations import Annotations
from seqkit.text.entities import Document, Sentence, has_role, spans_of
from seqkit.text.tables import Row


@dataclass
class _Block:
    rows: list[Row]
    opens_document: bool


def read_conll(lines: Iterable[str], name: str, job: Annotations, strict: bool) -> list[Document]:
    blocks = list(_blocks(lines))
    rows = [row for block in blocks for row in block.rows]
    width = len(rows[0].cells)
    for row in rows:
        if len(row.cells) != width:
            raise InputError(f"{name}, line {row.line}: {len(row.cells)} columns, not {width}.")
    tag = max(range(width), key=lambda at: (sum(has_role(row.cells[at]) for row in rows), at))
    word = int(tag > 1 and all(row.cells[0].isdigit() for row in rows))
    marked = any(block.opens_document for block in blocks)
    documents: list[Document] = []
    for block in blocks:
        if block.opens_document or not marked or not documents:
            documents.append([])
        words, tags = ([row.cells[at] for row in block.rows] for at in (word, tag))
        documents[-1].append(Sentence(words, spans_of(tags, strict), f"{name}, line {block.rows[0].line}"))
    return documents


def _blocks(lines: Iterable[str]) -> Iterator[_Block]:
    block = _Block([], False)
    for number, line in enumerate([*lines, ""], 1):
        boundary = line.startswith(("-DOCSTART-", "# newdoc"))
        if boundary or not line.strip():
            if block.rows:
                yield block
                block = _Block([], False)
            block.opens_document |= boundary
        elif not re.match(r"# \S+( id)? = ", line):
            block.rows.append(Row(number, line.split("\t" if "\t" in line else " ")))
