from job import run

from kbrisk.speed.enlarge import enlarge

run(snakemake, enlarge)
