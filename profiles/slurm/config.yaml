# A SLURM cluster: snakemake --profile profiles/slurm. Sized for all of English Wikipedia.
# Add slurm_account and slurm_partition to default-resources if your cluster needs them.
executor: slurm
jobs: 200
retries: 2  # each retry adds the first attempt's memory again
latency-wait: 60
keep-going: true

# Every rule computes on one thread, which keeps results independent of the machine. These merge
# in DuckDB, where more threads change nothing but the time.
set-threads:
  catalogue: 4
  corpus: 4
  prior: 4
  redirects: 4

# Rules that are not listed below: reading data sets, evaluating, tables and figures.
default-resources:
  mem_mb: 2000 * attempt
  runtime: 30

set-resources:
  redirects: &large
    mem_mb: 16000 * attempt
    runtime: 480
  count_shard: *large
  catalogue: *large
  index_shard: *large
  corpus: *large
  prior: *large
  entity_types: *large
  published_vectors: *large
  read_word_vectors: *large
  train_word_vectors: *large
  word_frequencies: *large
  vocabulary: *large
  topics: *large
  perplexity: *large
  evidence: *large
  own_metric: *large
  entity_evidence: *large
  model: *large
  audit_trial: *large
  speed: *large
  speed_scaling: *large
  audit_speed: *large
  ask_speed: *large
  opinions: *large
  loop_scaling: *large
  kb_speed: *large
  enlarged_dump: *large
  knowledge_base: *large
  full_size: *large
  download_archive: &long
    mem_mb: 4000 * attempt
    runtime: 1440
  download_dump: *long
  tune: *long
  vary_scorers: *long
  held_out_risks: *long
  fit_seeds: *long
  extract: &medium
    mem_mb: 4000 * attempt
    runtime: 120
  wikiextractor: *medium
  sensitivity: *medium
  evaluate_variation: *medium
  fold: *medium
  mine_rules: *medium
  fit: *medium
  fit_reranker: *medium
  score: *medium
  provenance: *medium
  check_inputs: *medium
  download_file: *medium
  unpack_dca: *medium
  unpack_deep_ed: *medium
  # Under `device: cuda`, every job of these rules takes a GPU, and no other job does.
  check_gpu: &gpu
    runtime: 30
    # slurm_partition: gpu
    # gpu_model: a100
  workload: &large_gpu {<<: [*large, *gpu]}
  relatedness: *large_gpu
  import_links: *large_gpu
  run_linker: *large_gpu
  train_linker: &long_gpu {<<: [*long, *gpu]}
  tune_on_gpu: *long_gpu
  fit_seeds_on_gpu: *long_gpu
  vary_scorers_on_gpu: *long_gpu
  held_out_risks_on_gpu: *long_gpu
  tune_adaptation: *long_gpu
  adapt: *long_gpu
  tune_rival: *long_gpu
  adapt_by_rival: *long_gpu
  vary_adaptation: *long_gpu
  adaptation_controls: *long_gpu
  predict: &medium_gpu {<<: [*medium, *gpu]}
  link_tests: *medium_gpu
  fit_on_gpu: *medium_gpu
  # A variation that starts again from the dump has copies of these rules, under its name.
  builtin_extractor_redirects: *large
  builtin_extractor_count_shard: *large
  builtin_extractor_catalogue: *large
  builtin_extractor_index_shard: *large
  builtin_extractor_corpus: *large
  builtin_extractor_prior: *large
  builtin_extractor_entity_types: *large
  builtin_extractor_published_vectors: *large
  builtin_extractor_read_word_vectors: *large
  builtin_extractor_train_word_vectors: *large
  builtin_extractor_word_frequencies: *large
  builtin_extractor_vocabulary: *large
  builtin_extractor_topics: *large
  builtin_extractor_evidence: *large
  builtin_extractor_own_metric: *large
  builtin_extractor_extract: *medium
  builtin_extractor_fold: *medium
  builtin_extractor_workload: *large_gpu
  builtin_extractor_train_linker: *long_gpu
  builtin_extractor_predict: *medium_gpu
  linker_2_redirects: *large
  linker_2_count_shard: *large
  linker_2_catalogue: *large
  linker_2_index_shard: *large
  linker_2_corpus: *large
  linker_2_prior: *large
  linker_2_entity_types: *large
  linker_2_published_vectors: *large
  linker_2_read_word_vectors: *large
  linker_2_train_word_vectors: *large
  linker_2_word_frequencies: *large
  linker_2_vocabulary: *large
  linker_2_topics: *large
  linker_2_evidence: *large
  linker_2_own_metric: *large
  linker_2_wikiextractor: *medium
  linker_2_extract: *medium
  linker_2_fold: *medium
  linker_2_workload: *large_gpu
  linker_2_train_linker: *long_gpu
  linker_2_predict: *medium_gpu

# Short jobs share a submission, so that they do not flood the queue.
groups:
  fit: seeds
  fit_seeds: seeds
  fit_on_gpu: gpu_seeds
  fit_seeds_on_gpu: gpu_seeds
  score: scoring
  evaluate: scoring
  test_pairs: pairs
  link_tests: links
  read_dataset: datasets
  scores: lists
  typeset: tables
  draw: figures
group-components:
  seeds: 10
  gpu_seeds: 10
  scoring: 10
  pairs: 6
  links: 5
  datasets: 6
  lists: 6
  tables: 10
  figures: 6
# The most that one submission asks for. Rules ask for a GPU only under `device: cuda`.
cores: 4
resources:
  gpu: 1
set-resource-scopes:
  gpu: local
