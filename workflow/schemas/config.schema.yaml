# The merged config is checked against this before any job runs.
# config/README.md is made from the descriptions. A key without one is named in its parent's.
$schema: https://json-schema.org/draft/2020-12/schema
type: object
additionalProperties: false
properties:
  study:
    description: The study's name, by default `demo`. Its files go under `results/<study>/`.
    type: string
    pattern: '^(?!(scores|deep_ed|speed)$)[A-Za-z][A-Za-z0-9_-]*$'
  data_dir:
    description: The folder that relative paths start from. Paths may be globs.
    type: string
  seeds:
    description: How many seeds each scorer is fitted with on the paper's splits.
    $ref: '#/$defs/count'
  seeds_per_job:
    description: >-
      How many seeds one job fits, which saves starting Python for each. Results do not depend on
      it. With many cores, a smaller number can be faster.
    $ref: '#/$defs/count'
  fewer_seeds:
    description: >-
      A smaller number of seeds for `table3`, `table4`, `plus_ablation`, `covariance`, `rule_curve`,
      `risk_by_linker` or `adaptation`. For the first three it is the number in each fold.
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
    description: >-
      The number of `folds` in [cross-fitting](../docs/method.md#cross-fitting), the most `seeds` of
      a scorer in each fold, and the first fold's `linker_seed`.
    type: object
    additionalProperties: false
    properties:
      folds: {type: integer, minimum: 3}
      seeds: {$ref: '#/$defs/count'}
      linker_seed: {$ref: '#/$defs/whole'}
  linker_seeds:
    description: >-
      How many times each linker is trained for `linkers.csv` and Ganea & Hofmann's tables.
    $ref: '#/$defs/count'
  split_seed:
    description: The seed that assigns documents to splits and folds.
    $ref: '#/$defs/whole'
  folds:
    description: >-
      The number of folds when a scorer's grid is cross-validated on the validation documents.
    type: integer
    minimum: 2
  bootstrap:
    description: The number of bootstrap samples of documents.
    type: integer
    minimum: 100
  device:
    description: Where neural networks [run](../docs/cluster.md#gpus).
    enum: [auto, cpu, cuda]
  linker:
    description: >-
      The linker whose errors the scorers rank: `dca`, `local`, `global`, or another name in
      `linkers`.
    type: string
  whole_wikipedia:
    description: >-
      Whether the dump is all of English Wikipedia. If not, the paper's claim about coverage is
      marked as untestable.
    type: boolean
  datasets:
    description: >-
      The [data sets](../docs/data.md#data-sets). Each has a `name`, a `format`, a list of `paths`,
      and optionally a `label` for tables.
    type: array
    items: {$ref: '#/$defs/dataset'}
    minItems: 1
  more_datasets:
    description: Further data sets, which are added to `datasets`.
    type: array
    items: {$ref: '#/$defs/dataset'}
  dump:
    type: object
    additionalProperties: false
    properties:
      files:
        description: >-
          A dump on disk: its XML files, and optionally `page_props.sql.gz`.
        $ref: '#/$defs/texts'
      wiki:
        description: >-
          The wiki to [download](../docs/data.md#downloading-a-dump) if there are no `files`.
        type: string
      date:
        description: The dump's date, or `latest`. Wikimedia keeps a dump for a few months only.
        type: [string, 'null']
      layout:
        description: >-
          The MediaWiki Content File Export, or the older multistream dump.
        enum: [content, classic]
      mirror:
        description: >-
          An address, or a list of them. The first that has a file supplies it. The export is sought
          in `other/`, and classic dumps at the top and in `dumps/`.
        type: [string, array]
        pattern: '^https?://'
        items: {type: string, pattern: '^https?://'}
        minItems: 1
      contact:
        description: >-
          Your e-mail address or web page, which is sent in the User-Agent. Wikimedia requires it,
          and mirrors do not.
        $ref: '#/$defs/optional'
      shards:
        description: The number of jobs in each pass over the dump.
        $ref: '#/$defs/count'
  downloads:
    description: >-
      Files to download, under a name of your choice. Each entry has a base `url`, and `files` that
      maps file names to SHA-256 checksums. The path `zelda:test_cweb.jsonl` then names a file of
      the entry `zelda`.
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
    description: >-
      The archives `dca` and `deep_ed`. Each has a `url` or a local `path`, and optionally a
      `sha256`. A path that starts with `dca:` or `deep_ed:` names a file inside one.
    type: object
    additionalProperties: false
    properties:
      dca: {$ref: '#/$defs/archive'}
      deep_ed: {$ref: '#/$defs/archive'}
  extractor:
    description: >-
      What turns articles into [text and links](../docs/data.md#from-a-dump-to-text-and-links).
    enum: [wikiextractor, builtin]
  catalogue:
    type: object
    additionalProperties: false
    properties:
      red_links:
        description: >-
          Whether a link's target is an entity even if the dump has no page for it. With `null`,
          that holds for Simple English and for a dump whose links mostly lead out of it.
        type: [boolean, 'null']
      min_word_count:
        description: Words that occur less often are dropped.
        $ref: '#/$defs/count'
      max_words:
        description: The most words to keep.
        $ref: '#/$defs/count'
  prior:
    type: object
    additionalProperties: false
    properties:
      aliases:
        description: >-
          CSV or TSV files of further names, with the columns `mention`, `entity` and `weight`.
          Weights are normalised for each mention.
        $ref: '#/$defs/texts'
      redirects_as_aliases:
        description: >-
          Whether a redirect's title counts as a name of its target. With `null`, that holds for a
          dump that names its wiki and the program that exported it, as Wikimedia's do.
        type: [boolean, 'null']
  entity_types:
    description: >-
      CSV or TSV files with `entity` and `type` (`PER`, `ORG` or `GPE`), DCA's `entity2type.pkl`, or
      a `.txt` list of persons. A page in a category of births or living people is always a person.
    $ref: '#/$defs/texts'
  word_vectors:
    description: >-
      By default gensim trains vectors with these `dimensions`, `epochs`, `min_count` and `seed`, on
      sampled pages of at most `max_tokens` in all.
    type: object
    additionalProperties: false
    properties:
      published:
        description: Use DCA's word vectors, entity vectors and neighbour lists.
        type: boolean
      file:
        description: Read the vectors from this file.
        $ref: '#/$defs/optional'
      format:
        description: That file's format.
        enum: [word2vec, word2vec_binary, glove]
      max_words:
        description: The most words to read from it.
        $ref: '#/$defs/count'
      dimensions: {$ref: '#/$defs/count'}
      epochs: {$ref: '#/$defs/count'}
      min_count: {$ref: '#/$defs/count'}
      max_tokens: {$ref: '#/$defs/count'}
      workers:
        description: Threads for training. More than one is faster, but not reproducible.
        $ref: '#/$defs/count'
      seed: {$ref: '#/$defs/seed'}
  entity_vectors:
    description: AdaGrad's `steps` and `rate`, and the `seed` that samples words.
    type: object
    additionalProperties: false
    properties:
      steps: {$ref: '#/$defs/count'}
      rate: {$ref: '#/$defs/positive'}
      seed: {$ref: '#/$defs/seed'}
  vocabulary:
    description: >-
      The `window` of tokens around a link, the vocabulary's `size`, and the `max_share` of windows
      that a word may occur in.
    type: object
    additionalProperties: false
    properties:
      window: {type: integer, minimum: 2}
      size: {$ref: '#/$defs/count'}
      max_share: {$ref: '#/$defs/share', exclusiveMinimum: 0}
  lda:
    description: >-
      LDA fits this many `topics` to a sample of `entities`, in some `passes` from a `seed`.
    type: object
    additionalProperties: false
    properties:
      topics: {$ref: '#/$defs/count'}
      entities: {$ref: '#/$defs/count'}
      passes: {$ref: '#/$defs/count'}
      seed: {$ref: '#/$defs/seed'}
  perplexity:
    description: >-
      The numbers of `topics` that Figure 8 compares, with its own `entities` and `passes`.
    type: object
    additionalProperties: false
    properties:
      topics: {$ref: '#/$defs/counts'}
      entities: {$ref: '#/$defs/count'}
      passes: {$ref: '#/$defs/count'}
  evidence:
    description: >-
      An entity's keywords are those with a TF-IDF above `keyword_threshold`, and its `top_topics`
      strongest topics are compared.
    type: object
    additionalProperties: false
    properties:
      keyword_threshold: {$ref: '#/$defs/share'}
      top_topics: {$ref: '#/$defs/count'}
  candidates:
    description: >-
      The `top` candidates by prior are cut down to `keep`, of which `by_context` are chosen by
      their fit to the context.
    type: object
    additionalProperties: false
    properties:
      top: {$ref: '#/$defs/count'}
      keep: {type: integer, minimum: 2}
      by_context: {$ref: '#/$defs/whole'}
  linkers:
    description: >-
      The three that a study trains (`dca`, `local` and `global`), and [any
      others](../docs/linkers.md) under names of your choice.
    type: object
    propertyNames: {$ref: '#/$defs/name'}
    additionalProperties: {$ref: '#/$defs/other_linker'}
    properties:
      dca: {$ref: '#/$defs/linker'}
      local: {$ref: '#/$defs/linker'}
      global: {$ref: '#/$defs/linker'}
  metrics:
    description: Python files with [metrics of your own](../docs/extending.md#a-metric).
    type: array
    items: {type: string}
  rules: {$ref: '#/$defs/rules'}
  rule_sets:
    description: Named sets of rules. Each has `metrics`, and may change any other key of `rules`.
    type: object
    propertyNames: {$ref: '#/$defs/name'}
    additionalProperties:
      $ref: '#/$defs/rules'
      required: [metrics]
  scorers:
    description: >-
      The methods to compare. Each has a `name` for files, and optionally a `label` for tables.
    type: array
    items:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {$ref: '#/$defs/name'}
        label: {type: string}
        kind:
          description: One of the kinds that are listed below.
          type: string
        module:
          description: >-
            In place of a kind, a Python file with [a scorer of your
            own](../docs/extending.md#a-scorer).
          type: string
        like:
          description: An earlier scorer whose kind, rules, settings and grid this one starts from.
          type: string
        tuned_as:
          description: An earlier scorer whose choice from its grid this one takes over.
          type: string
        rules:
          description: The name of its rule set.
          $ref: '#/$defs/optional'
        settings:
          description: Values for the settings of its kind.
          type: object
        grid:
          description: >-
            A list of settings to choose among on validation, along with the number of epochs or
            trees. An entry may also change how rules are mined, as `{rules: {depth: 2}}` does.
          type: array
          items: {type: object}
        deterministic:
          description: Fit it once, and not once for each seed.
          type: boolean
        crossfit:
          description: With `false`, it is left out of `crossfit.csv`.
          type: boolean
        seeds:
          description: The most seeds to fit it with. `like` does not pass this on.
          $ref: '#/$defs/count'
        table:
          description: >-
            The table that shows it. The default, `main`, means Tables 1 and 2 and Figure 4.
          enum: [main, table3, table4, plus_ablation, covariance, sensitivity, cross_validation]
        skip:
          description: Leave it out. `kbrisk` must stay, because the others are compared with it.
          type: boolean
  adaptation:
    type: object
    additionalProperties: false
    properties:
      scorer:
        description: The scorer whose risks guide [adaptation](../docs/method.md#adaptation).
        type: string
      percents:
        description: The percentages of the training documents that the adapted linkers learn from.
        type: array
        items: {type: integer, minimum: 1, maximum: 100}
        minItems: 1
        uniqueItems: true
      recipe:
        description: >-
          The paper's recipe trains on the riskiest `share` of the mentions, `batch` at a time, for
          some `epochs` at a `rate` that rises during the first `warm_up` of them.
        $ref: '#/$defs/recipe'
      rival:
        description: The changes that turn that recipe into LearnRisk's.
        $ref: '#/$defs/recipe'
      batches:
        description: Further batch sizes for `adaptation_controls`.
        type: array
        items: {$ref: '#/$defs/count'}
      grid:
        description: Changes to either recipe, which tuning chooses among.
        type: array
        items: {$ref: '#/$defs/recipe'}
        minItems: 1
  sensitivity:
    type: object
    additionalProperties: false
    properties:
      seeds:
        description: >-
          The seeds of each scorer in each fold of a [variation](../docs/method.md#sensitivity).
        $ref: '#/$defs/count'
      linker_trainings:
        description: >-
          How many times the vectors, topics and linkers are trained, each time with other seeds.
        $ref: '#/$defs/count'
      choices:
        description: >-
          The variations, each with a `name` and optionally a `label`. Your list replaces ours.
        type: array
        items:
          type: object
          additionalProperties: false
          required: [name]
          properties:
            name: {$ref: '#/$defs/name'}
            label: {type: string}
            where:
              description: Vary only the scorers that have these settings.
              type: object
            extractor:
              description: >-
                Build everything again with this extractor, in `results/<study>/variations/`. It
                goes with no other change.
              enum: [wikiextractor, builtin]
            settings:
              description: Changes to the settings of every KBRisk scorer that a claim compares.
              type: object
            rules:
              description: Changes to those scorers' rule sets.
              $ref: '#/$defs/rules'
            recipe:
              description: Changes to `adaptation.recipe`.
              $ref: '#/$defs/recipe'
  cross_validation:
    description: That table's `comparisons`, as pairs of scorers, and the `seeds` of each scorer.
    type: object
    additionalProperties: false
    properties:
      seeds: {$ref: '#/$defs/count'}
      comparisons:
        type: array
        items: {$ref: '#/$defs/texts', minItems: 2, maxItems: 2, uniqueItems: true}
  kb_speed:
    description: Further catalogues or dumps on which `kb_speed.csv` times `kbrisk kb`.
    $ref: '#/$defs/texts'
  rule_curve:
    description: The `scorer`, the numbers of rules (`sizes`) and their `depth` in that figure.
    type: object
    additionalProperties: false
    properties:
      scorer: {type: string}
      sizes: {$ref: '#/$defs/counts'}
      depth: {$ref: '#/$defs/count'}
  risk_by_linker:
    description: The scorers that this table tries on `dca`, `local` and `global`.
    $ref: '#/$defs/texts'
  examples:
    description: The `mention` that Table 5 explains, and the `entities` of Table 6.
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
        description: >-
          KORE is one file, in which each entity is followed by its related ones, indented and best
          first. Ceccarelli's is the `.svm` queries and then a file of titles and page ids,
          separated by a tab.
        enum: [kore, ceccarelli]
      paths:
        description: Those files. Without any, the relatedness table is left out.
        $ref: '#/$defs/texts'
  audit:
    description: >-
      Each of the `sets` has the `name` and `path` of labelled predictions to try the audit on.
      `labels` lists the numbers of labels on its curve. Acceptance is tested at `max_error`, on as
      many samples as `splits` says.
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
    description: >-
      The number of `abstentions` to sample when recall is estimated. For a complete corpus that is
      not in ELEVANT's format, `labels` gives the `path` of its gold in PubTator's format and the
      `type` of mention that counts.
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
        description: >-
          What the audit's [built-in model](../docs/audit-method.md#the-built-in-model) learns from
          and is tested on. A family has a `name`, some `corpora`, and `linkers` that maps each
          linker to a path with `{corpus}` in it.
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
            catalogue:
              description: A file with the entities' names.
              $ref: '#/$defs/optional'
            wikidata:
              description: Fetch the names from Wikidata.
              type: boolean
            wikipedia:
              description: Also try the evidence in the study's dump.
              type: boolean
            ask:
              description: >-
                Have the default models of `kbrisk ask` read these links, so that their weights can
                be fitted and tested. This needs the extra `ask`, and downloads the models.
              type: boolean
            learn:
              description: >-
                With `blend`, the family trains only the step that combines the trees with the
                linker's score. With `false`, it trains nothing.
              enum: [true, false, blend]
      optional:
        description: If a file is missing, drop these targets and go on.
        type: boolean
      test_corpora:
        description: The corpora that are kept out of the models under test.
        $ref: '#/$defs/texts'
      complete_corpora:
        description: The corpora in which every mention is labelled.
        $ref: '#/$defs/texts'
      second_opinions:
        description: >-
          The linkers to use where a single second opinion is tested, in order of preference.
        $ref: '#/$defs/texts'
      llms:
        description: >-
          The linkers that are language models. `no_labels` also takes their choices as answers of
          `kbrisk ask --llm` about the family's other linkers.
        $ref: '#/$defs/texts'
      wikidata_url:
        description: Another address for Wikidata's API.
        $ref: '#/$defs/optional'
  comparisons:
    description: The sample `size` and the number of `rounds` when `kbrisk compare` is simulated.
    type: object
    additionalProperties: false
    properties:
      size: {$ref: '#/$defs/count'}
      rounds: {$ref: '#/$defs/count'}
  repeats:
    description: >-
      The `families` that measure how far a verdict holds for a link's repeats, with `size`
      checks. For the fixes these come in `batches`, and for the ranking in each of `draws` samples.
      The `test_linkers` are reported, and fit nothing.
    type: object
    additionalProperties: false
    properties:
      families: {$ref: '#/$defs/texts'}
      test_linkers: {$ref: '#/$defs/texts'}
      size: {type: integer, minimum: 20}
      batches: {$ref: '#/$defs/count'}
      draws: {$ref: '#/$defs/count'}
  review_loop:
    description: >-
      The sample `size`, the number of `rounds`, and one `max_error` or a list of them, when the
      review loop is simulated.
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
  llm:
    description: >-
      For `llm_gain`, the language `models` to ask, each with its `model` and `base_url`. They are
      asked about the riskiest links of one `linker` of `built_in`, on some of its `corpora`. `top`
      lists the numbers of links to try, and `cache` is the folder that keeps the answers.
    type: object
    additionalProperties: false
    properties:
      models:
        type: array
        items:
          type: object
          additionalProperties: false
          required: [model, base_url]
          properties:
            model: {type: string, minLength: 1}
            base_url: {type: string, minLength: 1}
      linker: {type: [string, 'null']}
      corpora: {$ref: '#/$defs/texts'}
      top: {type: array, minItems: 1, items: {$ref: '#/$defs/count'}}
      cache: {type: [string, 'null']}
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
      types:
        description: >-
          DCA's `doc2type.pkl` (matched by document number and mention text) or one of its JSON
          files of types (matched by position). Without it, mention types are unknown.
        $ref: '#/$defs/optional'
      wikipedia_pages:
        description: >-
          Set it to `true` if the document ids are titles of Wikipedia pages, to keep those pages
          out of the knowledge base.
        type: boolean
      splits:
        description: >-
          `test` for a set that is only tested on, `given` for the file's own splits, or three
          shares for training, validation and test.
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
      model:
        description: The arguments of the linker's class, which are listed below.
        type: object
      epochs:
        description: The most epochs to train.
        $ref: '#/$defs/count'
      rate:
        description: The learning rate of the network that combines the features.
        $ref: '#/$defs/positive'
      attention_rate:
        description: The learning rate of all other weights.
        $ref: '#/$defs/positive'
      decay:
        description: By the last epoch, both rates have fallen to this share of their value.
        $ref: '#/$defs/positive'
      evaluate_every:
        description: The number of epochs between evaluations on validation.
        $ref: '#/$defs/count'
      patience:
        description: Training stops after this many evaluations without a gain.
        $ref: '#/$defs/count'
  other_linker:
    type: object
    additionalProperties: false
    properties:
      label:
        description: The linker's name in tables.
        type: string
      skip:
        description: Leave the linker out.
        type: boolean
      predictions:
        description: >-
          For each data set that the linker covers, a path or a list of paths to its output.
        type: object
        minProperties: 1
        additionalProperties:
          type: [string, array]
          items: {type: string, minLength: 1}
          minItems: 1
          minLength: 1
      format:
        description: The [format](../docs/formats.md) of those files, if it is not recognised.
        type: string
      gold:
        description: Whose gold judges the links, if those files and the data set disagree.
        enum: [dataset, own]
      optional:
        description: If a file or data set is missing, leave the linker out with a message.
        type: boolean
      min_matched:
        description: The share of a split's mentions that the files must contain, 0.9 by default.
        type: number
        exclusiveMinimum: 0
        maximum: 1
      module:
        description: >-
          In place of predictions, a Python file with [a linker of your
          own](../docs/extending.md#a-linker).
        type: string
        minLength: 1
      settings:
        description: The arguments of that file's class.
        type: object
      reranks:
        description: >-
          In place of either, the linker that this one [reranks](../docs/linkers.md#reranking).
        type: string
  rules:
    type: object
    additionalProperties: false
    properties:
      metrics:
        description: In a rule set, the metrics or groups of metrics that its rules may use.
        $ref: '#/$defs/texts'
        minItems: 1
      max_rules:
        description: The most rules to keep.
        type: integer
        minimum: 1
        maximum: 20000
      depth:
        description: The most conditions in a rule.
        type: integer
        minimum: 1
        maximum: 5
      min_support:
        description: The fewest training pairs that a rule must cover.
        $ref: '#/$defs/count'
      match_gini:
        description: The Gini impurity under which a rule for matches is pure enough.
        $ref: '#/$defs/share'
      non_match_gini:
        description: The same for a rule for non-matches.
        $ref: '#/$defs/share'
      class_weight:
        description: How much more one class weighs than the other in a split.
        $ref: '#/$defs/positive'
      max_overlap:
        description: The largest Jaccard overlap between the pairs that two rules cover.
        $ref: '#/$defs/share'
  recipe:
    type: object
    additionalProperties: false
    properties:
      rate: {$ref: '#/$defs/positive'}
      epochs: {$ref: '#/$defs/count'}
      warm_up: {$ref: '#/$defs/whole'}
      share: {$ref: '#/$defs/share'}
      batch: {$ref: '#/$defs/count'}
      refresh:
        description: The number of epochs between two rankings of the mentions.
        $ref: '#/$defs/count'
      fixed:
        description: Keep the first epoch's predictions or pseudo-labels throughout.
        type: boolean
      pseudo_labels:
        description: Train towards the candidate of lowest risk, in place of the paper's loss.
        type: boolean
