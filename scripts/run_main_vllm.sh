#!/usr/bin/env bash
# All four domains on one vLLM engine, with the paper's settings. The model's own code is trusted and run.
# Usage: MODEL_PATH=... run_main_vllm.sh [OUTPUT_DIR] [more flags]
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

: "${MAX_MODEL_LEN:=40000}" "${MAX_TOKENS:=12000}" "${MAX_PREDICTION_RETRIES:=10}"
evaluate_with_vllm main_experiment.evaluate_arrangement_vllm results -- "$@"
