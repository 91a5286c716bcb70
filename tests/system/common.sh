# Sourced by the checks. Moves to a scratch folder, which is kept only if the check fails.
set -euo pipefail
repository=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d)
cd "$scratch"
echo "Working in $scratch"

passed() {
    cd / && rm -rf "$scratch"
    echo "passed: $1"
}
