# The papers' settings. A study's file, and then yours, are merged over these.
# config/README.md explains the keys.

data_dir: "."
seeds: 20
seeds_per_job: 4
fewer_seeds: {}
crossfit: {folds: 5, seeds: 4, linker_seed: 0}
linker_seeds: 5
split_seed: 0
folds: 3
bootstrap: 10000
device: auto
linker: dca
whole_wikipedia: false

datasets: []
more_datasets: []

dump:
  files: []
  wiki: enwiki
  date: null
  layout: content
  mirror: https://dumps.wikimedia.org
  contact: null
  shards: 8
extractor: wikiextractor

downloads: {}
archives:
  dca:
    url: https://drive.usercontent.google.com/download?id=1MfjzjZH_KKsXshtepzSBwkvjabdEytzh&export=download&confirm=t
  deep_ed:
    url: https://drive.usercontent.google.com/download?id=0Bx8d3azIm_ZcbHMtVmRVc1o5TWM&resourcekey=0-66n4GGr1Iyn9dQVOXkpLnQ&export=download&confirm=t

catalogue: {red_links: false, min_word_count: 5, max_words: 1000000}
prior: {aliases: [], redirects_as_aliases: true}
entity_types: []
word_vectors:
  published: false
  file: null
  format: word2vec
  max_words: 1000000
  dimensions: 300
  epochs: 2
  min_count: 10
  max_tokens: 300000000
  workers: 1
  seed: 0
entity_vectors: {steps: 40, rate: 0.3, seed: 0}
vocabulary: {window: 256, size: 20000, max_share: 0.1}
lda: {topics: 200, entities: 100000, passes: 2, seed: 0}
perplexity: {topics: [25, 50, 100, 150, 200, 300], entities: 100000, passes: 2}
evidence: {keyword_threshold: 0.1, top_topics: 10}
candidates: {top: 50, keep: 8, by_context: 4}

linkers:
  dca: {model: {}, epochs: 500, rate: 2.0e-4, attention_rate: 2.0e-4, decay: 0.5, evaluate_every: 5, patience: 20}
  local: {model: {}, epochs: 400, rate: 1.0e-4, attention_rate: 1.0e-4, decay: 0.1, evaluate_every: 5, patience: 20}
  global: {model: {}, epochs: 400, rate: 1.0e-4, attention_rate: 1.0e-4, decay: 0.1, evaluate_every: 5, patience: 20}
  dca_reranked: {label: DCA reranked (stacking), reranks: dca}

metrics: []
rules:
  max_rules: 2300
  depth: 4
  min_support: 50
  match_gini: 0.4
  non_match_gini: 0.1
  class_weight: 1000
  max_overlap: 0.8
rule_sets:
  all: {metrics: [emb, edit, rep, kb]}
  emb: {metrics: [emb, edit]}
  emb_rep: {metrics: [emb, edit, rep]}
  loose: {metrics: [emb, edit, rep, kb], match_gini: 0.27, non_match_gini: 0.27}
  strings: {metrics: [string, edit]}

scorers:
  # The paper's methods.
  - {name: baseline, label: Baseline, kind: softmax, deterministic: true}
  - {name: confidnet, label: ConfidNet, kind: confidnet, grid: [{rate: 1.0e-4}, {rate: 1.0e-3}]}
  - {name: trustscore, label: TrustScore, kind: trustscore, deterministic: true}
  - name: learnrisk
    label: LearnRisk
    kind: kbrisk
    rules: strings
    settings: {attention: false, covariance: diagonal, measure: var, loss: pair, probability_as_mean: true, rate: 0.03}
    grid:
      - {loss: pair, calibrated: true}
      - {loss: pair, calibrated: true, rules: &impure {match_gini: 0.27, non_match_gini: 0.27}}
      - {loss: aggregate}
      - {loss: aggregate, rules: *impure}
      - {loss: aggregate, calibrated: true}
      - {loss: aggregate, calibrated: true, rules: *impure}
  - {name: kbrisk, label: KBRisk, kind: kbrisk, rules: all, settings: {attention: true, covariance: normalised}}

  # Ours.
  - {name: kbrisk_raw, label: "KBRisk, raw factor", like: kbrisk, seeds: 5, crossfit: false, settings: {covariance: full}}
  - {name: confidnet_calibrated, label: ConfidNet calibrated, like: confidnet, seeds: 5, settings: {calibrated: true}}
  - name: kbrisk_tuned
    label: KBRisk tuned
    like: kbrisk
    crossfit: false
    settings: {epochs: 40}
    grid:
      - {rate: 0.1, covariance_rate: 0.1}
      - {rate: 0.1, covariance_rate: 0.02}
      - {rate: 0.03, covariance_rate: 0.003}
      - {rate: 0.3, covariance_rate: 0.01}
  - name: temperature
    label: Temperature
    kind: temperature
    deterministic: true
    grid: [{factor: 1}, {factor: 0.5}, {factor: 2}, {factor: 4}]
  - {name: margin, label: Margin, kind: margin, deterministic: true}
  - name: boosted
    label: Boosted trees
    kind: boosted
    crossfit: false
    grid:
      - {leaves: 8}
      - {leaves: 4}
      - {leaves: 8, training_predictions: true}
      - {leaves: 24, training_predictions: true}
  - {name: kbrisk_all_labels, label: "KBRisk, all labels", like: kbrisk, seeds: 5, crossfit: false, settings: {training_predictions: true, epochs: 30}}
  - {name: kbrisk_plus, label: KBRisk+, kind: plus}

  # Table 3 adds one component a row, and ends with kbrisk.
  - name: plain
    label: LearnRisk
    table: table3
    like: kbrisk
    settings: {attention: false, covariance: diagonal, measure: var, loss: pair}
  - {name: with_attention, label: +Att, table: table3, like: plain, settings: {attention: true}}
  - {name: with_variances, label: +Free variances, table: table3, like: with_attention, settings: {covariance: free_diagonal}}
  - {name: with_normal, label: +MN, table: table3, like: with_variances, settings: {covariance: normalised}}
  - {name: with_cvar, label: +CVaR, table: table3, like: with_normal, settings: {measure: cvar}}
  - {name: with_aggregate, label: +ALoss, table: table3, like: with_cvar, settings: {loss: aggregate}}

  # Table 4 adds one group of metrics a row, and ends with kbrisk.
  - {name: emb, label: EMB, table: table4, like: kbrisk, rules: emb}
  - {name: emb_rep, label: +REP, table: table4, like: kbrisk, rules: emb_rep}

  - {name: low_rank, label: Low rank, table: covariance, like: kbrisk_tuned, tuned_as: kbrisk_tuned, settings: {covariance: low_rank}}

  # kbrisk_plus without each of its ideas.
  - {name: no_gaps, label: No gaps to rivals, table: plus_ablation, like: kbrisk_plus, settings: {ideas: [confidence, fit, evidence, document]}}
  - {name: no_confidence, label: No calibrated confidence, table: plus_ablation, like: kbrisk_plus, settings: {ideas: [gaps, fit, evidence, document]}}
  - {name: no_fit, label: No signs that nothing fits, table: plus_ablation, like: kbrisk_plus, settings: {ideas: [gaps, confidence, evidence, document]}}
  - {name: no_evidence, label: No further evidence, table: plus_ablation, like: kbrisk_plus, settings: {ideas: [gaps, confidence, fit, document]}}
  - {name: no_document, label: No cues from the document, table: plus_ablation, like: kbrisk_plus, settings: {ideas: [gaps, confidence, fit, evidence]}}
  - {name: no_training, label: No training-set errors, table: plus_ablation, like: kbrisk_plus, settings: {training_predictions: false}}
  - {name: trees_only, label: Plain boosted trees on the same inputs, table: plus_ablation, like: kbrisk_plus, settings: {members: [errors]}}

  # In a sample of Wikipedia, having a page and being popular hint at the gold entity.
  - {name: no_page, label: No page, table: sensitivity, like: kbrisk_plus, settings: {without: [log_page_length, opening_cosine]}}
  - {name: no_popularity, label: No popularity, table: sensitivity, like: kbrisk_plus, settings: {without: [log_links, document_log_links, log_anchor_count]}}
  - name: no_page_or_popularity
    label: Neither
    table: sensitivity
    like: kbrisk_plus
    settings: {without: [log_page_length, opening_cosine, log_links, document_log_links, log_anchor_count]}
  - name: page_and_popularity
    label: Page and popularity alone
    table: sensitivity
    like: kbrisk_plus
    settings: {only: [log_page_length, log_links, document_log_links, log_anchor_count]}

  # Choices that the paper leaves open, made otherwise. Those that matter most go into `sensitivity`.
  - {name: scaled_logits, label: Attention over sqrt(d), table: cross_validation, like: kbrisk, settings: {scaled_attention: true}}
  - {name: scaled_bins, label: Bins after a temperature, table: cross_validation, like: kbrisk, settings: {calibrated: true}}
  - {name: probability_mean, label: Probability as the bin's mean, table: cross_validation, like: kbrisk, settings: {probability_as_mean: true}}
  - {name: loose_rules, label: Rules as impure as Table 5's, table: cross_validation, like: kbrisk, rules: loose}

sensitivity:
  seeds: 1
  linker_trainings: 2
  choices:
    - {name: raw_factor, label: Raw factor, where: {covariance: normalised}, settings: {covariance: full}}
    - {name: scaled_attention, label: Scaled attention, where: {attention: true}, settings: {scaled_attention: true}}
    - {name: impure_rules, label: Impure rules, rules: {match_gini: 0.27, non_match_gini: 0.27}}
    - {name: calibrated_bins, label: Calibrated bins, settings: {calibrated: true}}
    - {name: small_batches, label: Batches of 4, recipe: {batch: 4}}
    - {name: builtin_extractor, label: Our extractor, extractor: builtin}

cross_validation:
  seeds: 3
  comparisons:
    - [kbrisk, baseline]
    - [kbrisk, kbrisk_raw]
    - [with_normal, with_variances]
    - [with_normal, with_attention]
    - [scaled_logits, kbrisk]
    - [scaled_bins, kbrisk]
    - [probability_mean, kbrisk]
    - [loose_rules, kbrisk]
    - [learnrisk, baseline]
    - [kbrisk, temperature]
    - [kbrisk_all_labels, kbrisk]
    - [kbrisk_plus, kbrisk_all_labels]

kb_speed: []
rule_curve: {scorer: kbrisk_tuned, sizes: [100, 300, 600, 1200, 2300], depth: 4}
risk_by_linker: [baseline, trustscore, kbrisk, kbrisk_tuned, temperature, boosted, kbrisk_plus]

adaptation:
  scorer: kbrisk
  percents: [10, 25, 50, 100]
  recipe: {rate: 1.0e-5, epochs: 10, warm_up: 2, share: 0.05, batch: 32, refresh: 1, fixed: false}
  rival: {pseudo_labels: true, share: 1, refresh: 1}
  batches: [4, 8, 240]
  grid:
    - {rate: 1.0e-4}
    - {rate: 1.0e-3}
    - {rate: 1.0e-2}
    - {rate: 1.0e-4, fixed: true}
    - {rate: 1.0e-3, fixed: true}

examples:
  mention: World Series
  entities: [GPS signals, Tony Mitchell (musician), Googleplex, Standard German, FDA (trade union)]
relatedness: {format: kore, paths: []}
audit: {sets: [], labels: [200, 400, 800, 1600, 3200], splits: 100, max_error: 0.05}
llm: {models: [], linker: null, corpora: [], top: [200], cache: null}
missed: {labels: {}, abstentions: 100}
built_in:
  families: []
  optional: false
  test_corpora: []
  complete_corpora: []
  second_opinions: []
  llms: []
  wikidata_url: null
comparisons: {size: 200, rounds: 1000}
review_loop: {size: 400, rounds: 1000, max_error: [0.05, 0.1]}
repeats: {families: [], test_linkers: [], size: 200, batches: 4, draws: 10}
