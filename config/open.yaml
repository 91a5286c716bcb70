# A real study for a laptop: Simple English Wikipedia, and three benchmarks in ZELDA's edition.
# Everything is downloaded. Wikimedia needs your address, so add
#   --config dump="{contact: you@example.org}"
study: open
seeds: 5
seeds_per_job: 5
crossfit: {seeds: 1}
fewer_seeds: {table3: 1, table4: 1, plus_ablation: 1, covariance: 3, rule_curve: 1, risk_by_linker: 2, adaptation: 2}
linker_seeds: 3

dump: {wiki: simplewiki, date: latest, shards: 8}
downloads:
  zelda:
    url: https://raw.githubusercontent.com/flairNLP/zelda/04627bdefb1c1094ac43b1cb1678d66067aa562c/test_data/jsonl
    files:
      test_cweb.jsonl: 6b004b7f8b925f0d7990bb0caa1370d8a20366bd27bf44656c33a263f7adf84c
      test_wned-wiki.jsonl: 013ba9c3e03d41b5d050562c11af0d3ea98dfd74d3d40fffd84ba9531b38f41b
      test_aida-b.jsonl: 2caf934f1723af7048dced267cb615563532b858d9e2e6251c7af5c6dce63e52

# Tables print the papers' figures beside data sets named aida, wiki or clueweb. These have other
# titles and candidates, so they have other names. AIDA-B is too small to be a source.
datasets:
  - name: zelda_clueweb
    label: CLUEWEB (ZELDA)
    format: zelda
    paths: ["zelda:test_cweb.jsonl"]
    splits: [0.6, 0.2, 0.2]
  - name: zelda_wiki
    label: WIKI (ZELDA)
    format: zelda
    paths: ["zelda:test_wned-wiki.jsonl"]
    splits: [0.6, 0.2, 0.2]
    wikipedia_pages: true
  - name: zelda_aida_b
    label: AIDA-B (ZELDA)
    format: zelda
    paths: ["zelda:test_aida-b.jsonl"]
    splits: test

# The gold titles are English Wikipedia's. Simple English links to many that it has no page for.
catalogue: {red_links: true}
word_vectors: {dimensions: 100, max_tokens: 25000000}
lda: {topics: 100, entities: 20000}
perplexity: {topics: [25, 50, 100, 200], entities: 10000}

# The benchmarks study's settings, which were chosen on AIDA-A.
linkers:
  dca: &quick {epochs: 8, rate: 3.0e-3, attention_rate: 0.1, decay: 0.03, evaluate_every: 2}
  local: *quick
  global: {model: {with_local: true, context_words: 50, iterations: 3}, epochs: 8, rate: 3.0e-3, attention_rate: 0.03, decay: 0.03, evaluate_every: 2}

rules: {max_rules: 600, depth: 3}
risk_by_linker: [baseline, kbrisk, temperature, kbrisk_plus]
rule_curve: {sizes: [100, 300, 800]}
scorers:
  - {name: confidnet, settings: {epochs: 4}}
adaptation:
  percents: [10, 25, 100]
  recipe: {refresh: 10}
  rival: {epochs: 2, warm_up: 1}
examples:
  entities: [Global Positioning System, World Series, Google, German language, Trade union]
