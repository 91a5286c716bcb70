from job import run

from kbrisk.kb.types import build_types

run(snakemake, build_types)
