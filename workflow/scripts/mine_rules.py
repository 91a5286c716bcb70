from job import run

from kbrisk.risk.mining import mine_rules

run(snakemake, mine_rules)
