# Installs outside the checkout, from a wheel and from a git URL, and builds the demo's Table 2.
source "$(dirname "$0")/common.sh"

python -m build --wheel --outdir dist "$repository"
python -m venv venv
for origin in dist/*.whl "git+file://$repository"; do
    venv/bin/pip install --quiet --constraint "$repository/constraints.txt" "$origin"
    folder=$(mktemp -d -p .)
    (cd "$folder" && PATH=/usr/bin:/bin ../venv/bin/kbrisk run results/table2.csv --cores "${CORES:-all}" "$@")
    venv/bin/pip uninstall --quiet --yes kbrisk
done
cmp tmp.*/results/table2.csv
passed "the wheel and the git URL give the same table"
