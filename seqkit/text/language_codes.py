"""One language under its many codes: de, deu and deu_Latn. The tables are Unicode's CLDR, through Babel."""

import re
from collections.abc import Collection

from seqkit.settings.languages import base_language, split_langs


def bare_pair(langs: str) -> str:
    """The pair without its scripts and regions: en-pt for en-pt_BR."""
    return "-".join(map(base_language, split_langs(langs)))


def find_language(code: str, known: Collection[str]) -> str | None:
    """The one of a model's codes that means `code`: zho_Hant for zh-TW, or de for deu_Latn."""
    if (exact := code.replace("-", "_")) in known:
        return exact
    matches = [other for other in known if _language(other) == _language(code)]
    script = _script(code) or _usual_script(code)
    fitting = [other for other in matches if _script(other) in (script, None)]
    # The shortest has no region. A script that the user named is never swapped for another.
    return min(fitting or ([] if _script(code) else matches), key=len, default=None)


def language_name(code: str) -> str:
    """The English name, or the code itself for a language that has none."""
    from babel import Locale

    name = Locale("en").languages.get(_language(code))
    return " ".join([name, *re.split("[-_]", code)[1:]]) if name else code


def _language(code: str) -> str:
    from babel.core import get_global

    return get_global("language_aliases").get(base_language(code), base_language(code))


def _script(code: str) -> str | None:
    return next((part for part in re.split("[-_]", code)[1:] if len(part) == 4), None)


def _usual_script(code: str) -> str | None:
    from babel.core import get_global

    likely, language = get_global("likely_subtags"), _language(code)
    with_region = "_".join([language, *re.split("[-_]", code)[1:]])
    return _script(likely.get(with_region) or likely.get(language, ""))
