# Sourced by the other scripts: goes to the root and puts the pinned Python tools and DuckDB on PATH.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

if ! cat requirements.txt lab/requirements.txt | cmp -s - .venv/installed; then
  python3 -m venv .venv
  .venv/bin/pip install --quiet --requirement requirements.txt
  # DuckDB's own binary starts much sooner than the script that pip wraps it in.
  ln -sf "$PWD"/.venv/lib/python*/site-packages/duckdb_cli/duckdb .venv/bin/duckdb
  cat requirements.txt lab/requirements.txt > .venv/installed
fi
export PATH="$PWD/.venv/bin:$PATH"
TARGET="${CARGO_TARGET_DIR:-$PWD/target}"

# Makes a release build the one under test, unless BUILT names the folder of another.
build() {
  if [ -z "${BUILT:-}" ]; then
    cargo build --release --locked --package tracewhy --bins --examples
    BUILT="$TARGET/release"
  fi
  export TRACEWHY_BIN="$BUILT/tracewhy"
}
