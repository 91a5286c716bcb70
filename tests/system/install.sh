# Installs outside the checkout, from a wheel and from a git URL. The light install must audit a
# file, and the full one build the demo's Table 2 with a user's own scorer and metric.
source "$(dirname "$0")/common.sh"

install() {
    "$1/bin/pip" install --quiet --constraint "$repository/constraints.txt" "$2"
}

python -m build --wheel --outdir light-dist "$repository/light"
python -m venv light
for origin in light-dist/*.whl "git+file://$repository#subdirectory=light"; do
    install light "$origin"
    megabytes=$(du -sm light | cut -f1)
    echo "The light install takes $megabytes MB."
    test "$megabytes" -lt 600
    test -z "$(light/bin/pip list 2>/dev/null | grep -Ei '^(torch|snakemake|wikiextractor) ')"
    light/bin/kbrisk sample example:links --size 50 --out sample.jsonl --html sample.html
    light/bin/kbrisk fit example:verdicts --out model
    light/bin/kbrisk audit example:links --verdicts example:verdicts --max-error 0.15 --out ranked.csv
    grep -q ,True, ranked.csv
    light/bin/kbrisk audit example:links --out ranked.parquet
    light/bin/kbrisk audit ranked.parquet --out again.csv
    { light/bin/kbrisk run 2>&1 || true; } | grep "needs the full install"
    light/bin/pip uninstall --quiet --yes kbrisk-light
done

python -m build --wheel --outdir dist "$repository"
python -m venv venv
for origin in dist/*.whl "git+file://$repository"; do
    install venv "$origin"
    folder=$(mktemp -d -p .)
    (
        cd "$folder" && own_files
        run() { PATH=/usr/bin:/bin ../venv/bin/kbrisk run "$@"; }
        run results/table2.csv --configfile my.yaml --cores "${CORES:-all}" "$@"
        grep -q ,mine,rarity, results/table2.csv
        grep -q title_words results/demo/work/dca/excerpt_a/rules/all.json
        { run results/speed.csv --cores 1 2>&1 || true; } | grep "does not carry benchmarks/"
    )
    test -z "$(venv/bin/pip list 2>/dev/null | grep -i '^mwparserfromhell ')"
    venv/bin/pip uninstall --quiet --yes kbrisk
done
cmp tmp.*/results/table2.csv
passed "the light install audits, and the wheel and the git URL give the same table"
