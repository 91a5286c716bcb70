# The demo: every stage, on the 106 real articles that gensim installs. It loads when no study is
# named. Its sizes are far too small for anything else.
study: demo
seeds: 5
seeds_per_job: 5
crossfit: {folds: 3, seeds: 1}
fewer_seeds: {table3: 1, table4: 1, plus_ablation: 1, covariance: 1, rule_curve: 1, risk_by_linker: 1, adaptation: 2}
linker_seeds: 2
bootstrap: 2000

dump: {files: ["demo:dump.xml.bz2"], shards: 2}
datasets:
  - {name: excerpt_a, label: Excerpt A, format: jsonl, paths: ["demo:excerpt_a.jsonl"], splits: [0.4, 0.3, 0.3]}
  - {name: excerpt_b, label: Excerpt B, format: jsonl, paths: ["demo:excerpt_b.jsonl"], splits: [0.4, 0.3, 0.3]}
  - {name: excerpt_c, label: Excerpt C, format: jsonl, paths: ["demo:excerpt_c.jsonl"], splits: test}
relatedness: {format: ceccarelli, paths: ["demo:relatedness.svm", "demo:page_ids.txt"]}

catalogue: {red_links: true, min_word_count: 2}
prior: {aliases: ["demo:aliases.tsv"]}
word_vectors: {dimensions: 48, epochs: 5, min_count: 3}
entity_vectors: {steps: 20}
vocabulary: {size: 5000}
lda: {topics: 20, entities: 1000, passes: 3}
perplexity: {topics: [5, 10, 20, 40], entities: 1000, passes: 3}

linkers:
  dca: &quick {epochs: 6, rate: 3.0e-3, attention_rate: 3.0e-2, decay: 0.1, evaluate_every: 2}
  local: *quick
  global: *quick

rules: {max_rules: 100, depth: 2, min_support: 20}
rule_curve: {sizes: [25, 100], depth: 3}
risk_by_linker: [baseline, kbrisk, temperature]
scorers:
  - {name: confidnet, settings: {epochs: 10, width: 100}}
  - {name: confidnet_calibrated, seeds: 2}
  - {name: kbrisk_raw, seeds: 2}
  - {name: kbrisk_all_labels, seeds: 2}
sensitivity: {linker_trainings: 1}
cross_validation:
  seeds: 1
  comparisons: [[kbrisk, baseline], [kbrisk, kbrisk_raw], [kbrisk_plus, kbrisk_all_labels]]
adaptation:
  percents: [25, 50, 75, 100]
  recipe: {refresh: 10}
  rival: {epochs: 2, warm_up: 1}
  batches: [4]
