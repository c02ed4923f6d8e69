"""Language pairs as `--langs` spells them."""

import re

from seqkit.errors import InputError

# A language, then any scripts or regions. After a dash these are told from the next language by their
# capital or digit, as in pt-BR, zh-Hans and es-419.
_LANGUAGE = r"[a-z]{2,3}(?:_[A-Za-z0-9]{2,8}|-[A-Z]{2}|-[A-Z][a-z]{3}|-[0-9]{3})*"
_PAIR = re.compile(f"({_LANGUAGE})-({_LANGUAGE})")


def split_langs(langs: str) -> tuple[str, str]:
    """Return the source and target language of a pair such as en-de, en-zh_CN or en-pt-BR."""
    match = _PAIR.fullmatch(langs)
    if not match:
        raise InputError(
            f"--langs {langs!r} is not a language pair. Write SOURCE-TARGET, as in en-de or en-pt_BR."
        )
    return match[1], match[2]


def base_language(code: str) -> str:
    """Return a language without its script and region: zh for zh-Hans or zh_CN."""
    return re.split("[-_]", code)[0].lower()
