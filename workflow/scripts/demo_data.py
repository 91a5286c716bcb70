from job import run

from kbrisk.datasets.demo import make_demo

run(snakemake, make_demo)
