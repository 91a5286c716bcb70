# Follows docs/reproduce.md in a fresh clone, up to the study that downloads Wikipedia.
source "$(dirname "$0")/common.sh"

git clone --quiet "$repository" .
own_files reproduce
awk '/^## Run a real study/ { exit } /^```/ { inside = $0 == "```sh"; next } inside' \
    docs/reproduce.md >commands.sh
bash -ex commands.sh
grep -q "KBRisk with VaR" results/demo/table2.md
git diff --exit-code
passed "the tutorial runs as it is written"
