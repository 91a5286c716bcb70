from job import run

from kbrisk.kb.windows import count_frequencies

run(snakemake, count_frequencies)
