from kbrisk_job import run

from kbrisk.kb.build.lda import train_topics

run(snakemake, train_topics)
