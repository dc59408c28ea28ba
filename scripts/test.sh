#!/usr/bin/env bash
# Sets up .venv and runs the tests, on every core. Arguments go to pytest.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

install dev
cd "$repo"
# Many tests start a process, which would otherwise compile the package each time.
unset PYTHONDONTWRITEBYTECODE
exec "$python" -m pytest -n logical --maxprocesses 8 --dist worksteal "$@"
