# The merged config is checked against this before any job runs. config/README.md explains it.
$schema: https://json-schema.org/draft/2020-12/schema
type: object
additionalProperties: false
properties:
  study: {type: string, pattern: '^(?!(scores|deep_ed|speed)$)[A-Za-z][A-Za-z0-9_-]*$'}
  data_dir: {type: string}
  seeds: {$ref: '#/$defs/count'}
  seeds_per_job: {$ref: '#/$defs/count'}
  fewer_seeds:
    type: object
    additionalProperties: false
    properties:
      table3: {$ref: '#/$defs/count'}
      table4: {$ref: '#/$defs/count'}
      plus_ablation: {$ref: '#/$defs/count'}
      covariance: {$ref: '#/$defs/count'}
      rule_curve: {$ref: '#/$defs/count'}
      risk_by_linker: {$ref: '#/$defs/count'}
      adaptation: {$ref: '#/$defs/count'}
  crossfit:
    type: object
    additionalProperties: false
    properties:
      folds: {type: integer, minimum: 3}
      seeds: {$ref: '#/$defs/count'}
      linker_seed: {$ref: '#/$defs/whole'}
  linker_seeds: {$ref: '#/$defs/count'}
  split_seed: {$ref: '#/$defs/whole'}
  folds: {type: integer, minimum: 2}
  bootstrap: {type: integer, minimum: 100}
  device:
    enum: [auto, cpu, cuda]
  linker: {type: string}
  whole_wikipedia: {type: boolean}
  datasets:
    type: array
    items: {$ref: '#/$defs/dataset'}
    minItems: 1
  more_datasets:
    type: array
    items: {$ref: '#/$defs/dataset'}
  dump:
    type: object
    additionalProperties: false
    properties:
      files: {$ref: '#/$defs/texts'}
      wiki: {type: string}
      date:
        type: [string, 'null']
      layout:
        enum: [content, classic]
      mirror:
        type: [string, array]
        pattern: '^https?://'
        items: {type: string, pattern: '^https?://'}
        minItems: 1
      contact: {$ref: '#/$defs/optional'}
      shards: {$ref: '#/$defs/count'}
  downloads:
    type: object
    propertyNames: {type: string, pattern: '^(?!(demo|dca|deep_ed|downloads)$)[A-Za-z][A-Za-z0-9_]*$'}
    additionalProperties:
      type: object
      additionalProperties: false
      required: [url, files]
      properties:
        url: {type: string, pattern: '^https?://'}
        files:
          type: object
          propertyNames: {type: string, pattern: '^\w[\w.-]*(/\w[\w.-]*)*$'}
          additionalProperties: {type: string, pattern: '^[0-9a-fA-F]{64}$'}
  archives:
    type: object
    additionalProperties: false
    properties:
      dca: {$ref: '#/$defs/archive'}
      deep_ed: {$ref: '#/$defs/archive'}
  extractor:
    enum: [wikiextractor, builtin]
  catalogue:
    type: object
    additionalProperties: false
    properties:
      red_links: {type: [boolean, 'null']}
      min_word_count: {$ref: '#/$defs/count'}
      max_words: {$ref: '#/$defs/count'}
  prior:
    type: object
    additionalProperties: false
    properties:
      aliases: {$ref: '#/$defs/texts'}
      redirects_as_aliases: {type: [boolean, 'null']}
  entity_types: {$ref: '#/$defs/texts'}
  word_vectors:
    type: object
    additionalProperties: false
    properties:
      published: {type: boolean}
      file: {$ref: '#/$defs/optional'}
      format:
        enum: [word2vec, word2vec_binary, glove]
      max_words: {$ref: '#/$defs/count'}
      dimensions: {$ref: '#/$defs/count'}
      epochs: {$ref: '#/$defs/count'}
      min_count: {$ref: '#/$defs/count'}
      max_tokens: {$ref: '#/$defs/count'}
      workers: {$ref: '#/$defs/count'}
      seed: {$ref: '#/$defs/seed'}
  entity_vectors:
    type: object
    additionalProperties: false
    properties:
      steps: {$ref: '#/$defs/count'}
      rate: {$ref: '#/$defs/positive'}
      seed: {$ref: '#/$defs/seed'}
  vocabulary:
    type: object
    additionalProperties: false
    properties:
      window: {type: integer, minimum: 2}
      size: {$ref: '#/$defs/count'}
      max_share: {$ref: '#/$defs/share', exclusiveMinimum: 0}
  lda:
    type: object
    additionalProperties: false
    properties:
      topics: {$ref: '#/$defs/count'}
      entities: {$ref: '#/$defs/count'}
      passes: {$ref: '#/$defs/count'}
      seed: {$ref: '#/$defs/seed'}
  perplexity:
    type: object
    additionalProperties: false
    properties:
      topics: {$ref: '#/$defs/counts'}
      entities: {$ref: '#/$defs/count'}
      passes: {$ref: '#/$defs/count'}
  evidence:
    type: object
    additionalProperties: false
    properties:
      keyword_threshold: {$ref: '#/$defs/share'}
      top_topics: {$ref: '#/$defs/count'}
  candidates:
    type: object
    additionalProperties: false
    properties:
      top: {$ref: '#/$defs/count'}
      keep: {type: integer, minimum: 2}
      by_context: {$ref: '#/$defs/whole'}
  linkers:
    type: object
    propertyNames: {$ref: '#/$defs/name'}
    additionalProperties: {$ref: '#/$defs/other_linker'}
    properties:
      dca: {$ref: '#/$defs/linker'}
      local: {$ref: '#/$defs/linker'}
      global: {$ref: '#/$defs/linker'}
  metrics:
    type: array
    items: {type: string}
  rules: {$ref: '#/$defs/rules'}
  rule_sets:
    type: object
    propertyNames: {$ref: '#/$defs/name'}
    additionalProperties:
      $ref: '#/$defs/rules'
      required: [metrics]
  scorers:
    type: array
    items:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {$ref: '#/$defs/name'}
        label: {type: string}
        kind: {type: string}
        module: {type: string}
        like: {type: string}
        tuned_as: {type: string}
        rules: {$ref: '#/$defs/optional'}
        settings: {type: object}
        grid:
          type: array
          items: {type: object}
        deterministic: {type: boolean}
        crossfit: {type: boolean}
        seeds: {$ref: '#/$defs/count'}
        table:
          enum: [main, table3, table4, plus_ablation, covariance, sensitivity, cross_validation]
        skip: {type: boolean}
  sensitivity:
    type: object
    additionalProperties: false
    properties:
      seeds: {$ref: '#/$defs/count'}
      linker_trainings: {$ref: '#/$defs/count'}
      choices:
        type: array
        items:
          type: object
          additionalProperties: false
          required: [name]
          properties:
            name: {$ref: '#/$defs/name'}
            label: {type: string}
            where: {type: object}
            extractor:
              enum: [wikiextractor, builtin]
            settings: {type: object}
            rules: {$ref: '#/$defs/rules'}
            recipe: {$ref: '#/$defs/recipe'}
  cross_validation:
    type: object
    additionalProperties: false
    properties:
      seeds: {$ref: '#/$defs/count'}
      comparisons:
        type: array
        items: {$ref: '#/$defs/texts', minItems: 2, maxItems: 2, uniqueItems: true}
  kb_speed: {$ref: '#/$defs/texts'}
  rule_curve:
    type: object
    additionalProperties: false
    properties:
      scorer: {type: string}
      sizes: {$ref: '#/$defs/counts'}
      depth: {$ref: '#/$defs/count'}
  risk_by_linker: {$ref: '#/$defs/texts'}
  adaptation:
    type: object
    additionalProperties: false
    properties:
      scorer: {type: string}
      percents:
        type: array
        items: {type: integer, minimum: 1, maximum: 100}
        minItems: 1
        uniqueItems: true
      recipe: {$ref: '#/$defs/recipe'}
      rival: {$ref: '#/$defs/recipe'}
      batches:
        type: array
        items: {$ref: '#/$defs/count'}
      grid:
        type: array
        items: {$ref: '#/$defs/recipe'}
        minItems: 1
  examples:
    type: object
    additionalProperties: false
    properties:
      mention: {type: string}
      entities: {$ref: '#/$defs/texts'}
  relatedness:
    type: object
    additionalProperties: false
    properties:
      format:
        enum: [kore, ceccarelli]
      paths: {$ref: '#/$defs/texts'}
  audit:
    type: object
    additionalProperties: false
    properties:
      sets:
        type: array
        items:
          type: object
          additionalProperties: false
          required: [name, path]
          properties:
            name: {$ref: '#/$defs/name'}
            path: {type: string}
      labels: {$ref: '#/$defs/counts'}
      splits: {$ref: '#/$defs/count'}
      max_error: {$ref: '#/$defs/share'}
  missed:
    type: object
    additionalProperties: false
    properties:
      labels:
        type: object
        additionalProperties:
          type: object
          additionalProperties: false
          required: [path, type]
          properties:
            path: {type: string}
            type: {type: string}
      abstentions: {$ref: '#/$defs/count'}
  built_in:
    type: object
    additionalProperties: false
    properties:
      families:
        type: array
        items:
          type: object
          additionalProperties: false
          required: [name, linkers, corpora]
          properties:
            name: {$ref: '#/$defs/name'}
            linkers:
              type: object
              minProperties: 1
              propertyNames: {$ref: '#/$defs/name'}
              additionalProperties: {type: string}
            corpora: {type: array, items: {type: string}, minItems: 1, uniqueItems: true}
            catalogue: {$ref: '#/$defs/optional'}
            wikidata: {type: boolean}
            wikipedia: {type: boolean}
            learn: {enum: [true, false, blend]}
      optional: {type: boolean}
      test_corpora: {$ref: '#/$defs/texts'}
      complete_corpora: {$ref: '#/$defs/texts'}
      second_opinions: {$ref: '#/$defs/texts'}
      wikidata_url: {$ref: '#/$defs/optional'}
  comparisons:
    type: object
    additionalProperties: false
    properties:
      size: {$ref: '#/$defs/count'}
      rounds: {$ref: '#/$defs/count'}
  repeats:
    type: object
    additionalProperties: false
    properties:
      families: {$ref: '#/$defs/texts'}
      test_linkers: {$ref: '#/$defs/texts'}
      size: {type: integer, minimum: 20}
      draws: {$ref: '#/$defs/count'}
  review_loop:
    type: object
    additionalProperties: false
    properties:
      size: {type: integer, minimum: 20}
      rounds: {$ref: '#/$defs/count'}
      max_error:
        type: [number, array]
        exclusiveMinimum: 0
        exclusiveMaximum: 1
        minItems: 1
        items: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}
$defs:
  seed: {type: integer, minimum: 0, maximum: 4294967295}
  count: {type: integer, minimum: 1}
  whole: {type: integer, minimum: 0}
  positive: {type: number, exclusiveMinimum: 0}
  share: {type: number, minimum: 0, maximum: 1}
  name: {type: string, pattern: '^[A-Za-z][A-Za-z0-9_]*$'}
  texts:
    type: array
    items: {type: string}
  counts:
    type: array
    items: {type: integer, minimum: 1}
    minItems: 1
    uniqueItems: true
  optional:
    type: [string, 'null']
  dataset:
    type: object
    additionalProperties: false
    required: [name, format, paths, splits]
    properties:
      name: {$ref: '#/$defs/name'}
      label: {type: string}
      format: {type: string}
      paths:
        type: array
        items: {type: string}
        minItems: 1
      types: {$ref: '#/$defs/optional'}
      wikipedia_pages: {type: boolean}
      splits:
        oneOf:
        - enum: [given, test]
        - type: array
          items: {$ref: '#/$defs/positive'}
          minItems: 3
          maxItems: 3
  archive:
    type: object
    additionalProperties: false
    properties:
      url: {type: string}
      path: {$ref: '#/$defs/optional'}
      sha256: {$ref: '#/$defs/optional'}
  linker:
    type: object
    additionalProperties: false
    properties:
      model: {type: object}
      epochs: {$ref: '#/$defs/count'}
      rate: {$ref: '#/$defs/positive'}
      attention_rate: {$ref: '#/$defs/positive'}
      decay: {$ref: '#/$defs/positive'}
      evaluate_every: {$ref: '#/$defs/count'}
      patience: {$ref: '#/$defs/count'}
  other_linker:
    type: object
    additionalProperties: false
    properties:
      label: {type: string}
      skip: {type: boolean}
      predictions:
        type: object
        minProperties: 1
        additionalProperties:
          type: [string, array]
          items: {type: string, minLength: 1}
          minItems: 1
          minLength: 1
      format: {type: string}
      gold:
        enum: [dataset, own]
      optional: {type: boolean}
      min_matched: {type: number, exclusiveMinimum: 0, maximum: 1}
      module: {type: string, minLength: 1}
      settings: {type: object}
      reranks: {type: string}
  rules:
    type: object
    additionalProperties: false
    properties:
      metrics: {$ref: '#/$defs/texts', minItems: 1}
      max_rules: {type: integer, minimum: 1, maximum: 20000}
      depth: {type: integer, minimum: 1, maximum: 5}
      min_support: {$ref: '#/$defs/count'}
      match_gini: {$ref: '#/$defs/share'}
      non_match_gini: {$ref: '#/$defs/share'}
      class_weight: {$ref: '#/$defs/positive'}
      max_overlap: {$ref: '#/$defs/share'}
  recipe:
    type: object
    additionalProperties: false
    properties:
      rate: {$ref: '#/$defs/positive'}
      epochs: {$ref: '#/$defs/count'}
      warm_up: {$ref: '#/$defs/whole'}
      share: {$ref: '#/$defs/share'}
      batch: {$ref: '#/$defs/count'}
      refresh: {$ref: '#/$defs/count'}
      fixed: {type: boolean}
      pseudo_labels: {type: boolean}
