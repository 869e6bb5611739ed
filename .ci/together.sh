# Sourced by the scripts beside it.

# Runs the named functions at once, with the name before each line that one prints. It fails if any of them fails.
together() {
  local job status=0
  local -A pids
  for job in "$@"; do
    ("$job" 2>&1 | sed -u "s/^/[$job] /") &
    pids[$job]=$!
  done
  for job in "$@"; do
    wait "${pids[$job]}" || { echo "FAILED: $job" >&2 && status=1; }
  done
  return $status
}
