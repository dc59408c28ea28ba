#!/usr/bin/env bash
# Sets up .venv and runs the demo: a small real model on the bundled sample, on the CPU.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

install demo
exec "$python" -m coherence_eval demo "$@"
