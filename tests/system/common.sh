# Sourced by the checks. Moves to a scratch folder, which is kept only if the check fails.
set -euo pipefail
repository=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d)
cd "$scratch"
echo "Working in $scratch"

# Writes the files that a page tells a user to create. By default it is docs/extending.md.
own_files() {
    awk -F '`' '/^Create `/ { file = $2 } /^```/ { if (inside) file = ""; inside = !inside; next }
        inside && file { print > file }' "$repository/docs/${1:-extending}.md"
}

passed() {
    cd / && rm -rf "$scratch"
    echo "passed: $1"
}
