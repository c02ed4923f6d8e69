"""Raw text as sentences of words, split as tagged corpora split it, with offsets into the text itself."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

import regex

from seqkit.text.sentences import split_sentences

Offsets = tuple[int, int]

_SPACELESS = r"[\p{Han}\p{Hiragana}\p{Katakana}ーｰ]"
_LETTER = rf"[\w--{_SPACELESS}]"
_CLITIC = rf"(?i:['’](?:s|m|d|re|ve|ll))(?!{_LETTER})"
_NOT = rf"(?i:n['’]t)(?!{_LETTER})"
_IN_LINK = rf"""[{_LETTER}[!-~]--[<>"]]"""
_ABBREVIATIONS = (
    "Mr|Mrs|Ms|Dr|Prof|St|Mt|Ft|Jr|Sr|Gen|Gov|Sen|Rep|Rev|Lt|Col|Sgt|Capt|Inc|Corp|Co|Ltd|Bros|Ave|Blvd|Rd"
    "|Dept|Univ|Jan|Feb|Aug|Sept|Oct|Nov|Dec|Calif|Fla|vs"
)
# The first alternative that fits wins. Each look ahead is bounded, which keeps the time linear.
_WORD = regex.compile(
    rf"""
      [A-Za-z]++(?=,?[ ])                                                    # Most words, quickly.
    | {_SPACELESS}\p{{M}}*
    | (?i:https?://|ftp://|www\.){_IN_LINK}*[{_LETTER}/=\#]
    | {_LETTER}[{_LETTER}.+%\-]{{0,63}}+@[{_LETTER}\-]{{1,63}}+(?:\.[{_LETTER}\-]++)+
    | (?:[{_LETTER}\-]{{1,63}}+\.){{1,4}}(?<!-\.)(?<=\w\.)(?:com|org|net|edu|gov|io|co\.uk)(?!{_LETTER})
      (?:/{_IN_LINK}*[{_LETTER}/])?
    | (?<!{_LETTER})[@\#](?![\p{{M}}\d]){_LETTER}++
    | (?:[\p{{L}}&&{_LETTER}]\.){{2,}}+(?:\p{{Lu}}(?!\w))?(?!\p{{M}})          # U.S. and e.g.
    | \p{{Lu}}\.\p{{Lu}}(?!\w) | Ph\.D\.?
    | (?:{_ABBREVIATIONS})\.(?![.\p{{M}}])
    | (?!I)\p{{Lu}}\.(?=[ ]\p{{Lu}})                                         # An initial.
    | \p{{Lu}}{{1,4}}&\p{{Lu}}{{1,4}}(?!{_LETTER})                           # AT&T
    | \d++(?:[.,:/]\d++)+{_LETTER}*
    | (?<={_LETTER}){_CLITIC} | {_NOT}
    | (?:[cdjlmnstCJL]|qu|dell|all|nell)['’](?=\p{{L}}{{3}})                 # l'Europe
    | (?:(?!{_NOT}){_LETTER})++(?:(?!{_CLITIC})['’\xad](?=\p{{L}}){_LETTER}++)*
    | (?:[:;]-?[()DP](?!\w) | [.!?]{{2,}} | -{{2,}} | \*{{2,}} | ={{2,}})\p{{M}}*
    | \p{{Regional_Indicator}}{{1,2}}\p{{M}}*                                # \X is slow on flags.
    | (?=[^\s\p{{Cc}}\p{{Cf}}])\X                                            # An emoji keeps its modifiers.
    """,
    regex.VERSION1 | regex.VERBOSE,
)
_HAS_SPACELESS = regex.compile(_SPACELESS)
_INSIDE_WORD = regex.compile(
    rf"(?<=[{_LETTER}--_])[{_LETTER}--_] | (?<=\S)[\p{{M}}\p{{Emoji_Modifier}}]",
    regex.VERSION1 | regex.VERBOSE,
)
_LINE_BREAK = regex.compile(r"(?:\r\n|[\n\r\v\f\x85\u2028\u2029])\s*")
_MAY_END_SENTENCE = regex.compile(r"\p{Sentence_Terminal}[^\w\p{Sentence_Terminal}]*+\w")
# A line at least this long that stops in mid-sentence was probably wrapped by an editor.
_WRAPPED_LINE = 50
_WINDOW = 2000


def split_text(text: str) -> list[list[Offsets]]:
    """The `(start, end)` of each word of each sentence. Only spaces and invisible characters are left out."""
    words = split_words(text)
    return [words[first:stop] for first, stop in pairwise(sentence_cuts(text, words))]


def split_words(text: str) -> list[Offsets]:
    return [match.span() for match in _WORD.finditer(text)]


def sentence_cuts(text: str, words: list[Offsets]) -> list[int]:
    """The index of each sentence's first word, and then the number of words."""
    cuts = {bisect_left(words, (start, 0)) for start in _sentence_starts(text)}
    return sorted(cuts | {0, len(words)})


def characters_apart(word: str) -> list[str]:
    """A corpus's token as `split_text` would give it, if it has Han or kana characters. Never empty."""
    return _WORD.findall(word) if is_spaceless(word) else [word]


def is_spaceless(text: str) -> bool:
    """Whether it has Han or kana characters."""
    return not text.isascii() and bool(_HAS_SPACELESS.search(text))


def cuts_a_word(text: str, at: int) -> bool:
    """Whether a span with an edge here would part two letters or digits, or a character from its mark."""
    return bool(_INSIDE_WORD.match(text, at))


def _sentence_starts(text: str) -> Iterator[int]:
    for start, end in _paragraphs(text):
        yield start
        if _MAY_END_SENTENCE.search(text, start, end):
            paragraph = _LINE_BREAK.sub(lambda found: " " * len(found[0]), text[start:end])
            yield from (start + position for position in _later_starts(paragraph))


def _later_starts(paragraph: str) -> Iterator[int]:
    """A window at a time, because sentencex's time grows with the square of a paragraph's length."""
    begin = 0
    while True:
        window, starts, position = paragraph[begin : begin + _WINDOW], [], 0
        for sentence in split_sentences(window, None):
            starts.append(window.index(sentence, position))
            position = starts[-1] + len(sentence)
        yield from (begin + start for start in starts[1:])
        if begin + _WINDOW >= len(paragraph):
            return
        begin += max(starts[-1] if starts else 0, _WINDOW // 4)


def _paragraphs(text: str) -> Iterator[Offsets]:
    """A line break ends one, as in an address or a list, unless the line was only wrapped."""
    start = line_start = 0
    for found in _LINE_BREAK.finditer(text):
        goes_on = found.start() - line_start >= _WRAPPED_LINE or text[found.end() : found.end() + 1].islower()
        if not goes_on or found[0].count("\n") > 1:
            yield start, found.start()
            start = found.end()
        line_start = found.end()
    yield start, len(text)
