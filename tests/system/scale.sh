# Builds the knowledge base on ten varied copies of the benchmarks study's dump, and writes its
# time, memory and disk to docs/results/. The argument is that study's data folder.
data=$(realpath "${1:?Name the data folder: make scale DATA=FOLDER}")
source "$(dirname "$0")/common.sh"

run=(snakemake --quiet rules --snakefile "$repository/Snakefile" --cores "${CORES:-all}")
study=(--configfile "$repository/config/benchmarks.yaml")
"${run[@]}" results/benchmarks/enlarged/0.xml "${study[@]}" --config "data_dir=$data"
# Word vectors and LDA learn from samples of a fixed size, so their cost does not grow.
cat >tenfold.yaml <<CONF
study: tenfold
data_dir: "$data"
dump: {files: ["$scratch/results/benchmarks/enlarged/*.xml"], shards: 20}
word_vectors: {max_tokens: 2000000}
CONF
"${run[@]}" results/tenfold/{costs,full_size}.csv "${study[@]}" tenfold.yaml
for table in costs full_size; do
    tee "$repository/docs/results/tenfold_$table.csv" <"results/tenfold/$table.csv"
done
passed "the knowledge base was built at ten times the size"
