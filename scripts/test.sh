#!/usr/bin/env bash
# Sets up .venv and runs the tests. Arguments go to pytest.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

install dev
cd "$repo"
exec "$python" -m pytest "$@"
