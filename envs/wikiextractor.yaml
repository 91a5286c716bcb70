# wikiextractor, which is under the AGPL, and what it takes to hand it a shard of a dump.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - tqdm>=4.66
  - pip
  - pip:
      - wikiextractor==3.1.0
