# Turns the dump into the tokenised corpus and its link index. Every pass is one job a shard; DuckDB
# merges the shards out of core.

SHARD = f"{WORK}/shards/{{shard}}"


rule wikiextractor:
    """Turn one shard's articles into text and links, with wikiextractor."""
    input:
        dump=study.files.dump,
    output:
        out=f"{SHARD}/wikiextractor.jsonl",
    log:
        f"{LOGS}/wikiextractor/{{shard}}.log",
    benchmark:
        f"{COSTS}/wikiextractor/{{shard}}.tsv"
    conda:
        "../envs/wikiextractor.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("wikiextractor"),
        shard=lambda w: int(w.shard),
        shards=len(study.shards),
    script:
        "../workflow/scripts/rule_wikiextractor.py"


# Under `extractor: builtin`, our parser supplies the text too.
ARTICLES = {"wikiextractor": rules.wikiextractor.output.out}
ARTICLES = ARTICLES if settings["extractor"] == "wikiextractor" else {}


rule extract:
    """Tokenise one shard, and add the redirects, kinds of pages and links that the text lacks."""
    input:
        **ARTICLES,
        dump=study.files.dump,
    output:
        out=directory(f"{SHARD}/extracted"),
    log:
        f"{LOGS}/extract/{{shard}}.log",
    benchmark:
        f"{COSTS}/extract/{{shard}}.tsv"
    conda:
        "../envs/wiki.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("extract"),
        shard=lambda w: int(w.shard),
        shards=len(study.shards),
    script:
        "../workflow/scripts/rule_extract.py"


rule redirects:
    """Resolve redirect chains, join page_props, and find the pages to hold out."""
    input:
        shards=expand(rules.extract.output.out, shard=study.shards),
        dump=study.files.dump,
        held_out=[
            f"{study.data}/pages/{n}.json"
            for n, d in study.datasets.items()
            if d.get("wikipedia_pages")
        ],
    output:
        out=directory(f"{KB}/redirects"),
    log:
        f"{LOGS}/redirects.log",
    benchmark:
        f"{COSTS}/redirects.tsv"
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(4000, 30),
    params:
        code=code("redirects"),
    script:
        "../workflow/scripts/rule_redirects.py"


rule count_shard:
    """Resolve one shard's links, and count its words and anchors."""
    input:
        shard=rules.extract.output.out,
        redirects=rules.redirects.output.out,
    output:
        out=directory(f"{SHARD}/counts"),
    log:
        f"{LOGS}/count_shard/{{shard}}.log",
    benchmark:
        f"{COSTS}/count_shard/{{shard}}.tsv"
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(4000, 30),
    params:
        code=code("count_shard"),
    script:
        "../workflow/scripts/rule_count_shard.py"


rule catalogue:
    """Number the words and the entities."""
    input:
        counts=expand(rules.count_shard.output.out, shard=study.shards),
    output:
        out=directory(f"{KB}/catalogue"),
    log:
        f"{LOGS}/catalogue.log",
    benchmark:
        f"{COSTS}/catalogue.tsv"
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(4000, 30),
    params:
        **settings["catalogue"],
        code=code("catalogue"),
    script:
        "../workflow/scripts/rule_catalogue.py"


rule index_shard:
    """Replace one shard's words and titles by their numbers."""
    input:
        shard=rules.extract.output.out,
        counts=rules.count_shard.output.out,
        catalogue=rules.catalogue.output.out,
    output:
        out=directory(f"{SHARD}/indexed"),
    log:
        f"{LOGS}/index_shard/{{shard}}.log",
    benchmark:
        f"{COSTS}/index_shard/{{shard}}.tsv"
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(4000, 30),
    params:
        code=code("index_shard"),
    script:
        "../workflow/scripts/rule_index_shard.py"


rule corpus:
    """Join the shards, and sort the links by target."""
    input:
        shards=expand(rules.index_shard.output.out, shard=study.shards),
        catalogue=rules.catalogue.output.out,
    output:
        out=directory(f"{KB}/corpus"),
    log:
        f"{LOGS}/corpus.log",
    benchmark:
        f"{COSTS}/corpus.tsv"
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(4000, 30),
    params:
        code=code("corpus"),
    script:
        "../workflow/scripts/rule_corpus.py"
