#!/usr/bin/env bash
# All four domains without the pictures, with the paper's settings. The model's own code is trusted and run.
# Usage: MODEL_PATH=... run_ablation_text_only.sh [OUTPUT_DIR] [more flags]
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

: "${MAX_MODEL_LEN:=30000}" "${MAX_TOKENS:=8000}" "${MAX_PREDICTION_RETRIES:=0}"
evaluate_with_vllm ablation_experiment.evaluate_arrangement_ablation_vllm results/ablation_text_only \
  --ablation_mode text_only -- "$@"
