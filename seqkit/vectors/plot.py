"""A labelled two-dimensional map of words."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import textalloc
from matplotlib import colormaps, font_manager, rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from seqkit import settings
from seqkit.errors import InputError
from seqkit.folder.atomic import replacing
from seqkit.vectors.search import unit
from seqkit.vectors.vectors import Vectors

_NEIGHBOURS, _FREQUENT_WORDS = 10, 150


def plot(vectors: Vectors, job: settings.Plot) -> None:
    """Draw the most frequent words, or each of `job.words` with its neighbours in a colour of its own."""
    out = Path(job.out)
    if out.suffix not in (".png", ".svg", ".pdf"):
        raise InputError(f"Cannot tell a format from {out}. End it in .png, .svg or .pdf.")
    groups = {vectors.splitter.fold(word): group for group, word in enumerate(job.words)}
    asked = len(groups)
    for group, near in enumerate(
        vectors.similar_batch(job.words, _NEIGHBOURS if job.top is None else job.top)
    ):
        groups |= {word: group for word, _ in near if word not in groups}
    groups = groups or dict.fromkeys(vectors.words[: _FREQUENT_WORDS if job.top is None else job.top], 0)
    words = list(groups)
    if min(len(words), vectors.dim + 1) < 3:
        raise InputError(
            "A map needs three or more words of two or more dimensions. Add words, or raise --top."
        )
    rows = np.concatenate([vectors[words[:asked]], vectors.embedding_matrix(words[asked:]).matrix])
    x, y = _project(unit(rows), job).T
    colours = [colormaps["tab10"](group % 10) for group in groups.values()]

    # Words are not formulas, even between dollar signs.
    with rc_context({"font.family": _font_families("".join(words), job.font), "text.parse_math": False}):
        side = max(6.0, 0.9 * len(words) ** 0.5)
        figure = Figure((1.3 * side, side), dpi=120)
        FigureCanvasAgg(figure)
        axes = figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])
        axes.scatter(x, y, [70] * asked + [12] * (len(words) - asked), colours, linewidths=0)
        axes.margins(0.08)
        textalloc.allocate(
            axes, x, y, words, x_scatter=x, y_scatter=y, textsize=11, linecolor="0.75", linewidth=0.5,
            margin=0.002, min_distance=0.004, max_distance=0.12, nbr_candidates=400,
        )  # fmt: skip
        with replacing(out) as temporary:
            figure.savefig(temporary)


def _project(units: np.ndarray, job: settings.Plot) -> np.ndarray:
    """`(words, dim)` to `(words, 2)`."""
    if job.method == "pca":
        return PCA(2, random_state=job.seed).fit_transform(units)
    return TSNE(perplexity=min(30, len(units) / 3), random_state=job.seed).fit_transform(units)


def _font_families(text: str, font: str | Path | None) -> list[str]:
    """Fonts that between them have every character. matplotlib would draw empty boxes for the rest."""
    manager = font_manager.fontManager
    files = [font] if font else []
    files.append(font_manager.findfont("DejaVu Sans"))
    if (extra := find_spec("noto_cjk_sans_otc")) and extra.origin:
        files += Path(extra.origin).parent.glob("*.ttc")
    files += sorted(
        {entry.fname for entry in manager.ttflist if entry.style == "normal" and entry.weight == 400}
    )
    missing, families = {ord(character) for character in text if character.isprintable()}, []
    for file in files:
        try:
            face = font_manager.get_font(file)
        except RuntimeError:
            raise InputError(f"{file} is not a font. Give --font a .ttf, .otf or .ttc file.") from None
        # matplotlib's font of last resort claims every character, and draws placeholders.
        if missing & face.get_charmap().keys() and not face.family_name.startswith("Last Resort"):
            manager.addfont(file)
            families.append(face.family_name)
            missing -= face.get_charmap().keys()
        if not missing:
            return families
    raise InputError(
        f"No installed font has {''.join(map(chr, sorted(missing)[:5]))}. "
        "Name a font file with --font or, for Chinese, run: pip install 'seqkit[chinese]'"
    )
