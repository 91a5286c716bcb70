from kbrisk_job import run

from kbrisk.kb.build.lda import measure_perplexity

run(snakemake, measure_perplexity)
