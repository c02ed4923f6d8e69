# Sourced by the other scripts: creates or updates .venv and puts it first on PATH.
# Sets $root to the checkout. PYTHON names the interpreter for a new .venv.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)

# use_venv [EXTRA]: install the package, with an extra from pyproject.toml if one is named.
use_venv() {
    local venv=$root/.venv extra=${1:-}
    local stamp=$venv/installed${extra:+-$extra}
    # The path is part of it because an editable install does not survive a move.
    local wanted
    wanted=$({ echo "$root"; cat "$root/pyproject.toml" "$root/constraints.txt"; } | cksum)
    if ! [[ -x $venv/bin/python && -f $stamp && $(<"$stamp") == "$wanted" ]]; then
        [[ -x $venv/bin/python && -x $venv/bin/pip ]] || "${PYTHON:-python3}" -m venv "$venv"
        echo "Installing into $venv" >&2
        (cd "$root" && "$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
            --constraint constraints.txt --editable ".${extra:+[$extra]}") >&2
        echo "$wanted" >"$stamp"
    fi
    export PATH=$venv/bin:$PATH
}
