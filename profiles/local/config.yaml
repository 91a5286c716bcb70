# One machine: snakemake --profile profiles/local. Set mem_mb to the memory that it can spare.
cores: all
resources:
  mem_mb: 16000
keep-going: true
