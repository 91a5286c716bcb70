from kbrisk_job import run

from kbrisk.kb.wiki.wikiextractor import run_wikiextractor

run(snakemake, run_wikiextractor)
