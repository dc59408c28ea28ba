#!/usr/bin/env bash
# All four domains without the text, with the paper's settings. The model's own code is trusted and run.
# Usage: MODEL_PATH=... run_ablation_image_only.sh [OUTPUT_DIR] [more flags]
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

: "${MAX_MODEL_LEN:=40000}" "${MAX_TOKENS:=12120}" "${MAX_PREDICTION_RETRIES:=0}"
evaluate_with_vllm ablation_experiment.evaluate_arrangement_ablation_vllm results/ablation_image_only \
  --ablation_mode image_only -- "$@"
