from job import ROOT, run

from kbrisk.reporting.diagrams import rule_graph

run(snakemake, rule_graph, snakefile=str(ROOT / "Snakefile"), config=snakemake.config)
