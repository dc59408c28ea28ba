# Sourced by the other scripts.
set -euo pipefail
repo=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

fail() {
  echo "error: $*" >&2
  exit 2
}

# Makes .venv in the checkout if need be, and installs the given extras into it.
install() {
  python=$repo/.venv/bin/python
  if [[ ! -x $repo/.venv/bin/pip ]]; then
    "${PYTHON:-python3}" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
      fail "Python 3.11 or newer is needed: name one with PYTHON=python3.12"
    "${PYTHON:-python3}" -m venv "$repo/.venv"
  fi
  echo "Installing into $repo/.venv" >&2
  # The release of torch that is tested, unless one is there already.
  if [[ $1 == *demo* ]] && ! "$python" -m pip show -q torch 2>/dev/null; then
    "$python" -m pip install -q torch==2.13.0
  fi
  "$python" -m pip install -q -e "$repo[$1]"
}

# PYTHON, else the active environment if it has the package, else the checkout's .venv.
find_python() {
  local found='import importlib.metadata as m; m.version("coherence-eval")'
  for python in ${PYTHON:+"$PYTHON"} python3 python "$repo/.venv/bin/python"; do
    "$python" -c "$found" 2>/dev/null && return
  done
  fail "coherence-eval is not installed: run pip install -e '$repo'"
}

# Runs an entry point on all four domains, in one process: MODULE DEFAULT_OUTPUT [FLAGS...] -- [OUTPUT] [FLAGS...]
evaluate() {
  local module=$1 output=$repo/$2 flags=()
  shift 2
  while [[ $1 != -- ]]; do
    flags+=("$1")
    shift
  done
  shift
  if [[ $# -gt 0 && $1 != -* ]]; then
    output=${1:-$output}
    shift
  fi
  find_python
  exec "$python" -m "coherence_eval.$module" --benchmark_file "${JSONL_DIR:-$repo/datasets/jsonl}" \
    --output_dir "$output" --temperature "${TEMPERATURE:-0.6}" --batch_size "$BATCH_SIZE" --max_tokens "$MAX_TOKENS" \
    --max_prediction_retries "$MAX_PREDICTION_RETRIES" "${flags[@]}" "$@"
}

# As evaluate, with the variables that the three vLLM scripts share.
evaluate_with_vllm() {
  [[ -n ${MODEL_PATH:-} ]] || fail "set MODEL_PATH to a model's folder or Hub id"
  BATCH_SIZE=${BATCH_SIZE:-256}
  evaluate "$1" "$2" --model_path "$MODEL_PATH" --tensor_parallel_size "${TP_SIZE:-$(gpus_in_sight)}" \
    --max_model_len "$MAX_MODEL_LEN" --top_p "${TOP_P:-1.0}" "${@:3}"
}

gpus_in_sight() {
  local count
  if [[ -n ${CUDA_VISIBLE_DEVICES+set} ]]; then
    count=$(tr ',' '\n' <<<"$CUDA_VISIBLE_DEVICES" | grep -c . || true)
  else
    count=$(nvidia-smi -L 2>/dev/null | grep -c '^GPU' || true)
  fi
  echo $((count > 0 ? count : 1))
}
