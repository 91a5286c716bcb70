# Kills the demo with SIGKILL during six stages, restarts it each time, and compares its tables
# with those of an undisturbed run.
source "$(dirname "$0")/common.sh"

run=(snakemake results/{table1,table2,fig4}.csv --snakefile "$repository/Snakefile" --cores 1)
mkdir calm killed
(cd calm && exec "${run[@]}" "$@" >log 2>&1) &
calm=$!

cd killed
for stage in wikiextractor extract train_word_vectors train_linker fit score; do
    setsid "${run[@]}" "$@" >"$stage.log" 2>&1 &
    leader=$!
    # A job opens its log as its work begins.
    until [ -n "$(find results/demo/logs -type f -path "*/$stage[./]*" 2>/dev/null)" ]; do
        kill -0 "$leader"
        sleep 0.02
    done
    kill -KILL -- "-$leader"
    wait "$leader" 2>/dev/null || true
    echo "killed during $stage"
    "${run[@]}" --unlock "$@" >/dev/null 2>&1
done
"${run[@]}" "$@" >log 2>&1
wait "$calm"
for table in table1 table2 fig4; do
    cmp "results/$table.csv" "../calm/results/$table.csv"
done
passed "six kills leave the tables unchanged"
