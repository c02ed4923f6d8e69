"""The docstrings under the fields of a settings class, which Python does not keep at run time."""

import ast
import inspect
from itertools import pairwise

from seqkit.settings.base import Settings


def field_help(settings: type[Settings]) -> dict[str, str]:
    """Return the docstring of each field. A subclass that declares a field again replaces its text."""
    texts = {}
    for base in reversed(settings.__mro__[:-1]):
        module = ast.parse(inspect.getsource(inspect.getmodule(base) or base))
        body = next(n.body for n in module.body if isinstance(n, ast.ClassDef) and n.name == base.__name__)
        for pair in pairwise(body):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                    texts[name] = " ".join(text.split())
    return texts
