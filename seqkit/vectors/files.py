"""Vector files of other tools: word2vec text and binary, GloVe text and fastText .vec, compressed or not."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, takewhile
from pathlib import Path

import numpy as np
from xopen import xopen

from seqkit.errors import InputError
from seqkit.folder.atomic import replacing
from seqkit.text.lines import read_chunks
from seqkit.tracking.console import notice

_HEADER = re.compile(rb"\s*(\d{1,30})[ \t]+(\d{1,30})[ \t\r]*\n")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_FASTTEXT_MODEL = b"\xba\x16\x4f\x2f"
_SAMPLE_BYTES = 1 << 18
_MOST_WORDS, _MOST_DIMENSIONS, _LONGEST_ROW_BYTES = 10**9, 65_536, 1 << 22
ENDINGS = re.compile(r"\.(txt|vec|bin)(\.gz|\.bz2|\.xz)?$")
# Rows of words, and their numbers as float32 bytes.
_Blocks = Iterator[tuple[list[bytes], bytes]]


def read_vectors(path: Path, encoding: str = "utf-8") -> tuple[list[str], np.ndarray]:
    """The words of a file and their `(words, dim)` vectors. The content tells the format."""
    if " ".encode(encoding) != b" ":  # No vector file is UTF-16, so that names a test's or queries' encoding.
        encoding = "utf-8"
    chunks, start = (chunk for chunk, _ in read_chunks(path)), b""
    while len(start) < _SAMPLE_BYTES and (chunk := next(chunks, b"")):
        start += chunk
    start = start.removeprefix(b"\xef\xbb\xbf")
    if start.startswith(_FASTTEXT_MODEL):
        raise InputError(f"{path} is a whole fastText model. Give the .vec file that comes with it.")
    if header := _HEADER.match(start):
        start, dim = start[header.end() :], int(header[2])
        if int(header[1]) > _MOST_WORDS or dim > _MOST_DIMENSIONS:
            raise InputError(
                f"{path}, line 1: claims {int(header[1]):,} words of {dim:,} numbers. The limits are "
                f"{_MOST_WORDS:,} and {_MOST_DIMENSIONS:,}. Correct that line, or download it again."
            )
    else:
        # The commonest count, so that a short first row is an error and not the standard.
        lines = [line for line in start.split(b"\n")[:100] if line.strip()]
        widths = Counter(map(_trailing_numbers, lines))
        dim = max(widths, key=lambda width: (widths[width], width), default=0)
        if all(re.match(rb"\S+\t[-+.\d]", line) for line in lines):  # The word would swallow a number.
            dim = 0
    if not dim or (header and not int(header[1]) and not start.strip()):
        raise InputError(
            f"{path} holds no word vectors. "
            "Each line needs a word and its numbers, separated by spaces, in UTF-8."
        )
    body = chain([start], chunks)
    binary = header and _is_binary(start, dim, path)
    spellings, numbers = list[bytes](), bytearray()  # A bytearray grows in place.
    for words, block in (
        _binary_rows(body, dim, path) if binary else _text_rows(body, dim, path, bool(header))
    ):
        spellings += words
        numbers += block
        if header and len(spellings) > int(header[1]):
            raise InputError(
                f"{path} has more than the {int(header[1]):,} rows that its first line promises. "
                "Correct that line."
            )
    if header and len(spellings) < int(header[1]):
        raise InputError(
            f"{path} ends after row {len(spellings):,}, but its first line promises {int(header[1]):,} rows. "
            "Download it again, or correct that line."
        )
    matrix = np.frombuffer(numbers, "<f4").reshape(-1, dim)
    if len(broken := np.flatnonzero(~np.isfinite(matrix).all(axis=1))):
        raise InputError(f"{path}, row {broken[0] + 1}: a number is infinite or NaN. Remove the row.")
    return _without_repeats(_decoded(spellings, encoding, path), matrix, path)


def _trailing_numbers(line: bytes) -> int:
    def is_number(field: bytes) -> bool:
        return bool(re.fullmatch(rb"[-+]?((\d++\.?\d*+|\.\d+)(e[-+]?\d+)?|nan|inf)", field, re.IGNORECASE))

    return len(list(takewhile(is_number, reversed(line.rstrip().split(b" ")[1:]))))


def _is_binary(start: bytes, dim: int, path: Path) -> bool:
    """Not if the first row is text. A bad row of text still has none of the bytes that floats are full of."""
    if _trailing_numbers(start.lstrip(b"\r\n").partition(b"\n")[0]) >= dim:
        return False
    if ".bin" in path.suffixes:
        return True
    first_vector = start.partition(b" ")[2][: 4 * dim]
    return bool(_CONTROL.search(start)) or "\ufffd" in first_vector.decode(errors="replace")[:-1]


def _binary_rows(chunks: Iterator[bytes], dim: int, path: Path) -> _Blocks:
    rest, rows = b"", 0
    for chunk in chunks:
        data, position, words, vectors = rest + chunk, 0, [], []
        while 0 <= (space := data.find(b" ", position)) < len(data) - 4 * dim:
            words.append(data[position:space].removeprefix(b"\n"))  # The C tool ends rows with a newline.
            position = space + 1 + 4 * dim
            vectors.append(data[space + 1 : position])
        rest, rows = data[position:], rows + len(words)
        _check_length(rest, f"{path}, row {rows + 1}")
        yield words, b"".join(vectors)
    if rest.strip():
        raise InputError(f"{path}, row {rows + 1}: the file ends inside this row. Download it again.")


def _text_rows(chunks: Iterator[bytes], dim: int, path: Path, number: int) -> _Blocks:
    """`number` lines came before the chunks."""
    rest, spaced = b"", []
    for chunk in chain(chunks, [b"\n"]):
        *lines, rest = (rest + chunk).split(b"\n")
        _check_length(rest, f"{path}, line {number + len(lines) + 1}")
        words, rows = [], {}
        for line in lines:
            number += 1
            if not (line := line.rstrip()):
                continue
            # Only the ASCII space separates, and a word may hold some: the last `dim` fields are the vector.
            *parts, row = line.split(b" ", max(1, line.count(b" ") - dim + 1))
            rows[number] = row if parts else b"no word"
            words.append(b" ".join(parts))
            if len(parts) > dim and b"\r" in line:
                raise InputError(
                    f"{path}, line {number}: rows end in CR alone. Save it with LF or CRLF endings."
                )
            if len(parts) > 1:
                spaced.append(number)
        if rows and (block := _parsed(list(rows.values()), dim)) is None:
            number = next(number for number, row in rows.items() if _parsed([row], dim) is None)
            raise InputError(
                f"{path}, line {number}: expected a word and {dim} numbers, separated by single spaces. "
                "Correct the line or, if the file is cut short, download it again."
            )
        yield words, block.tobytes() if rows and block is not None else b""
    if spaced:
        notice(
            f"{path}: {len(spaced):,} rows have more than {dim + 1} fields, first on line {spaced[0]}. "
            f"All but the last {dim} were read as the word."
        )


def _check_length(unfinished: bytes, place: str) -> None:
    if len(unfinished) > _LONGEST_ROW_BYTES:
        raise InputError(
            f"{place}: longer than the limit of {_LONGEST_ROW_BYTES >> 20} MB. "
            "Check that this is a vector file, and that its rows end in LF or CRLF."
        )


def _parsed(rows: list[bytes], dim: int) -> np.ndarray | None:
    try:
        block = np.loadtxt(rows, "<f4", comments=None, delimiter=" ", ndmin=2, encoding="latin-1")
    except ValueError:
        return None
    return block if block.shape == (len(rows), dim) else None


def _decoded(spellings: list[bytes], encoding: str, path: Path) -> list[str]:
    words = [spelling.decode(encoding, "replace") for spelling in spellings]
    damaged = [
        row for row, word in enumerate(words) if "\ufffd" in word and b"\xef\xbf\xbd" not in spellings[row]
    ]
    if damaged:
        notice(
            f"{path}: {len(damaged):,} words are not valid {encoding}, first {words[damaged[0]]!r} in row "
            f"{damaged[0] + 1}. Bad bytes became \ufffd. For another encoding, give --encoding."
        )
    return words


def _without_repeats(words: list[str], matrix: np.ndarray, path: Path) -> tuple[list[str], np.ndarray]:
    if len(set(words)) == len(words):
        return words, matrix
    first: dict[str, int] = {}
    repeats = [row for row, word in enumerate(words) if first.setdefault(word, row) != row]
    notice(
        f"{path}: {len(repeats):,} rows repeat an earlier word and were left out, "
        f"first {words[repeats[0]]!r} in row {repeats[0] + 1}."
    )
    return list(first), np.delete(matrix, repeats, axis=0)


def write_vectors(path: Path, words: Sequence[str], matrix: np.ndarray) -> None:
    """Write word2vec text, or binary if the name ends in .bin. A further .gz compresses it."""
    if not (ending := ENDINGS.search(path.name)):
        raise InputError(
            f"Cannot tell a format from {path}. End it in .txt, .vec or .bin, or in nothing for a folder."
        )
    for word in words:
        if not word or " " in word or "\n" in word:
            raise InputError(
                f"Other tools cannot read the word {word!r} from {path}, whose fields end at white space. "
                "Give a path without an ending, for a seqkit folder."
            )
    text = b" ".join([b"%.9g"] * matrix.shape[1])  # Nine digits restore every float32.
    with replacing(path) as temporary, xopen(temporary, "wb", threads=0) as file:
        file.write(b"%d %d\n" % matrix.shape)
        for word, row in zip(words, np.asarray(matrix, "<f4"), strict=True):
            numbers = row.tobytes() if ending[1] == "bin" else text % tuple(row.tolist())
            file.write(b"%s %s\n" % (word.encode(), numbers))
