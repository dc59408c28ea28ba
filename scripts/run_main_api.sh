#!/usr/bin/env bash
# All four domains through an API, with the paper's settings. The key stays in the environment.
# Usage: API_BASE=... API_KEY=... API_MODEL=... run_main_api.sh [OUTPUT_DIR] [more flags]
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

: "${BATCH_SIZE:=512}" "${MAX_TOKENS:=6000}" "${MAX_PREDICTION_RETRIES:=10}"
evaluate main_experiment.evaluate_arrangement_api results --image_url_mode "${IMAGE_URL_MODE:-auto}" -- "$@"
