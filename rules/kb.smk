# Derives the prior, types, word vectors, vocabulary and topics from the corpus, and gathers them in
# kb/.


rule prior:
    """Estimate p(e|m)."""
    input:
        counts=rules.catalogue.input.counts,
        catalogue=f"{KB}/catalogue",
        redirects=f"{KB}/redirects",
        aliases=study.files.aliases,
    output:
        out=directory(f"{KB}/prior"),
    log:
        f"{LOGS}/prior.log",
    benchmark:
        f"{COSTS}/prior.tsv"
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(4000, 30),
    params:
        **study.pick("prior", "redirects_as_aliases"),
        code=code("prior"),
    script:
        "../workflow/scripts/rule_prior.py"


rule entity_types:
    """Collect the entities' types."""
    input:
        files=study.files.entity_types,
        catalogue=f"{KB}/catalogue",
        redirects=f"{KB}/redirects",
    output:
        out=directory(f"{KB}/types"),
    log:
        f"{LOGS}/entity_types.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("entity_types"),
    script:
        "../workflow/scripts/rule_entity_types.py"


if study.files.published:

    rule published_vectors:
        """Convert DCA's word vectors, entity vectors and neighbour lists."""
        input:
            **study.files.published,
        output:
            words_out=f"{KB}/words.safetensors",
            out=directory(f"{KB}/published"),
        log:
            f"{LOGS}/published_vectors.log",
        conda:
            "../envs/torch.yaml"
        resources:
            **needs(8000, 30),
        params:
            code=code("published_vectors"),
        script:
            "../workflow/scripts/rule_published_vectors.py"

elif study.files.word_vectors:

    rule read_word_vectors:
        """Read the user's word2vec or GloVe file."""
        input:
            file=study.files.word_vectors[0],
        output:
            out=f"{KB}/words.safetensors",
        log:
            f"{LOGS}/read_word_vectors.log",
        conda:
            "../envs/analysis.yaml"
        resources:
            **needs(8000, 30),
        params:
            **study.pick("word_vectors", "format", "max_words"),
            code=code("read_word_vectors"),
        script:
            "../workflow/scripts/rule_read_word_vectors.py"

else:

    rule train_word_vectors:
        """Train skip-gram vectors on the corpus, with gensim."""
        input:
            corpus=f"{KB}/corpus",
            catalogue=f"{KB}/catalogue",
        output:
            out=f"{KB}/words.safetensors",
        log:
            f"{LOGS}/train_word_vectors.log",
        benchmark:
            f"{COSTS}/train_word_vectors.tsv"
        priority: 10  # the longest job
        conda:
            "../envs/analysis.yaml"
        threads: settings["word_vectors"]["workers"]
        resources:
            **needs(4000, 120),
        params:
            **study.pick("word_vectors", "dimensions", "epochs", "min_count", "max_tokens", "seed"),
            code=code("train_word_vectors"),
        script:
            "../workflow/scripts/rule_train_word_vectors.py"


rule word_frequencies:
    """Count the words in the link windows of a share of the entities."""
    input:
        corpus=f"{KB}/corpus",
        catalogue=f"{KB}/catalogue",
    output:
        out=f"{SHARD}/frequencies.safetensors",
    log:
        f"{LOGS}/word_frequencies/{{shard}}.log",
    benchmark:
        f"{COSTS}/word_frequencies/{{shard}}.tsv"
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("word_frequencies"),
        window=settings["vocabulary"]["window"],
        shard=lambda w: int(w.shard),
        shards=len(study.shards),
    script:
        "../workflow/scripts/rule_word_frequencies.py"


rule vocabulary:
    """Choose the vocabulary V, and compute its IDF."""
    input:
        frequencies=expand(rules.word_frequencies.output.out, shard=study.shards),
        corpus=f"{KB}/corpus",
        catalogue=f"{KB}/catalogue",
    output:
        out=f"{KB}/vocabulary.safetensors",
    log:
        f"{LOGS}/vocabulary.log",
    benchmark:
        f"{COSTS}/vocabulary.tsv"
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        **settings["vocabulary"],
        code=code("vocabulary"),
    script:
        "../workflow/scripts/rule_vocabulary.py"


rule topics:
    """Fit scikit-learn's LDA on a sample of the entities."""
    input:
        corpus=f"{KB}/corpus",
        vocabulary=f"{KB}/vocabulary.safetensors",
    output:
        out=f"{KB}/topics.safetensors",
    log:
        f"{LOGS}/topics.log",
    benchmark:
        f"{COSTS}/topics.tsv"
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        **settings["lda"],
        code=code("topics"),
    script:
        "../workflow/scripts/rule_topics.py"


rule perplexity:
    """Measure LDA's held-out perplexity for one number of topics."""
    input:
        corpus=f"{KB}/corpus",
        vocabulary=f"{KB}/vocabulary.safetensors",
    output:
        out=f"{WORK}/perplexity/{{topics}}.json",
    log:
        f"{LOGS}/perplexity/{{topics}}.log",
    benchmark:
        f"{COSTS}/perplexity/{{topics}}.tsv"
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        **study.pick("perplexity", "entities", "passes"),
        **study.pick("lda", "seed"),
        code=code("perplexity"),
        topics=lambda w: int(w.topics),
    script:
        "../workflow/scripts/rule_perplexity.py"


rule knowledge_base:
    """Gather the parts in one folder that can be copied elsewhere."""
    input:
        parts=KB_PARTS,
    output:
        out=directory(f"{OUT}/kb"),
    log:
        f"{LOGS}/knowledge_base.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        **settings["evidence"],
        code=code("knowledge_base"),
    script:
        "../workflow/scripts/rule_knowledge_base.py"
