# The six benchmarks and a sample of Wikipedia, from a folder: --config data_dir=FOLDER.
# docs/data.md shows the folder's layout. Sizes suit two cores.
study: benchmarks
seeds: 20
fewer_seeds: {table3: 2, table4: 1, plus_ablation: 1, covariance: 5, rule_curve: 1, risk_by_linker: 3, adaptation: 3}

dump: {files: ["wikipedia/*.bz2"], shards: 8}
datasets:
  - name: aida
    label: AIDA-CoNLL
    format: aida
    paths: [aida/aida_train.txt, aida/testa_testb_aggregate_original]
    types: dca/doc2type.pkl
    splits: given
  - name: wiki
    label: WIKI
    format: wned
    paths: [wned/wikipedia/wikipedia.xml]
    splits: [0.6, 0.2, 0.2]
    wikipedia_pages: true
  - name: clueweb
    label: CLUEWEB
    format: wned
    paths: [wned/clueweb/clueweb.xml]
    types: dca/type/wned-clueweb.json
    splits: [0.6, 0.2, 0.2]
  - {name: msnbc, label: MSNBC, format: wned, paths: [wned/msnbc/msnbc.xml], types: dca/type/wned-msnbc.json, splits: test}
  - {name: aquaint, label: AQUAINT, format: wned, paths: [wned/aquaint/aquaint.xml], types: dca/type/wned-aquaint.json, splits: test}
  - {name: ace2004, label: ACE2004, format: wned, paths: [wned/ace2004/ace2004.xml], types: dca/type/wned-ace2004.json, splits: test}
relatedness: {format: kore, paths: [KORE.txt]}
audit:
  sets:
    - {name: clueweb, path: predictions/dense-clueweb.jsonl.gz}
    - {name: wiki, path: predictions/dense-wiki.jsonl.gz}
# Only for the target llm_gain, which needs this server unless the answers are kept.
llm:
  models: [{model: HuggingFaceTB/SmolLM2-135M-Instruct, base_url: "http://127.0.0.1:18427/v1"}]
  linker: blink
  corpora: [ace2004, kore50, oke-2016]
  top: [70, 140]
missed:
  labels:
    tmvar: {path: teams/pubtator-gold.txt.gz, type: Gene}
built_in:
  optional: true
  families:
    - name: elevant
      linkers:
        refined: "elevant/refined/refined_.{corpus}.linked_articles.jsonl.gz"
        spel: "elevant/spel/spel__large__.{corpus}.linked_articles.jsonl.gz"
        rel: "elevant/rel/rel_.{corpus}.linked_articles.jsonl.gz"
        wat: "elevant/wat/wat_.{corpus}.linked_articles.jsonl.gz"
        spotlight: "elevant/dbpedia-spotlight/dbpedia_spotlight_.{corpus}.linked_articles.jsonl.gz"
        genre: "elevant/genre/genre__yago_.{corpus}.linked_articles.jsonl.gz"
        prior: "elevant/baseline/baseline.{corpus}.linked_articles.jsonl.gz"
      corpora: [derczynski, kore50, msnbc-updated, oke-2015-eval, oke-2016-eval, reuters-128, rss-500, spotlight, wiki-fair-v2-no-coref]
      catalogue: wikidata-names.tsv.gz
      wikipedia: true
      ask: true
    - name: chatel
      linkers: {gpt: "chatel/gpt-{corpus}.jsonl.gz", blink: "chatel/blink-{corpus}.jsonl.gz"}
      corpora: [ace2004, aquaint, kore50, msnbc, oke-2015, oke-2016, reuters-128, rss-500]
      wikipedia: true
      ask: true
    # With `learn: blend`, a family shows the blend how the trees do in a domain that is new to them.
    - {name: clueweb, linkers: {dense: predictions/dense-clueweb.jsonl.gz}, corpora: [clueweb], wikipedia: true, learn: blend}
    - {name: wiki, linkers: {dense: predictions/dense-wiki.jsonl.gz}, corpora: [wiki], wikipedia: true, learn: blend, ask: true}
    - {name: ncbi, linkers: {chen: ncbi/chen2021-test.jsonl.gz}, corpora: [ncbi], catalogue: ncbi/medic.tsv.gz, ask: true}
    - name: ror
      linkers:
        s2aff: teams/converted/ror-crossref-s2aff.jsonl.gz
        fasttext: teams/converted/ror-crossref-fasttext.jsonl.gz
        ensemble: teams/converted/ror-crossref-ensemble.jsonl.gz
        ror_api: teams/converted/ror-crossref-api.jsonl.gz
      corpora: [crossref]
      learn: blend
    - {name: efo, linkers: {text2term: teams/converted/t2t-ols.jsonl.gz}, corpora: [ols], learn: blend, ask: true}
    - name: genes
      linkers: {hunflair2: teams/converted/gene-hunflair2.jsonl.gz, pubtator: teams/converted/gene-pubtator.jsonl.gz}
      corpora: [tmvar]
      ask: true
      learn: blend
  test_corpora: [wiki-fair-v2-no-coref, msnbc-updated, msnbc]
  complete_corpora: [wiki-fair-v2-no-coref, tmvar]
  second_opinions: [refined, rel]
  llms: [gpt]
repeats: {families: [ror, efo, genes], test_linkers: [hunflair2]}

# A sample lacks most pages, and its redirects were inferred from the benchmarks' gold entities.
# With null, the dump itself decides both, so that a full one works too.
catalogue: {red_links: null}
prior: {aliases: [aliases.tsv.gz], redirects_as_aliases: null}
entity_types: [entity-types.tsv.gz]

word_vectors: {dimensions: 128}
lda: {entities: 20000}
perplexity: {topics: [25, 50, 100, 200, 300], entities: 10000}

# Few epochs at high rates, chosen on AIDA-A.
linkers:
  dca: {epochs: 8, rate: 3.0e-3, attention_rate: 0.1, decay: 0.03, evaluate_every: 2}
  local: {epochs: 8, rate: 3.0e-3, attention_rate: 0.1, decay: 0.03, evaluate_every: 2}
  global: {model: {with_local: true, context_words: 50, iterations: 3}, epochs: 8, rate: 3.0e-3, attention_rate: 0.03, decay: 0.03, evaluate_every: 2}
  # A transformer. It knows the Wikipedia of 2022, whose titles its files' gold has too.
  dense:
    label: Dense retriever
    predictions: {wiki: predictions/dense-wiki.jsonl.gz, clueweb: predictions/dense-clueweb.jsonl.gz}
    gold: own
    optional: true

rules: {max_rules: 600, depth: 3}
risk_by_linker: [baseline, kbrisk, temperature, kbrisk_plus]
kb_speed: [wikidata-names.tsv.gz, ncbi/medic.tsv.gz, ltgwiki-2017-pages-articles.xml.bz2]
rule_curve: {sizes: [100, 300, 800, 2300]}
scorers:
  - {name: confidnet, settings: {epochs: 4}}
adaptation:
  percents: [5, 10, 20, 100]
  recipe: {refresh: 10}
  rival: {epochs: 2, warm_up: 1}
