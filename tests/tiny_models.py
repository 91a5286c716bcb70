"""Models without layers, whose word vectors are set so that their answers are known."""

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

SYNONYMS = {"renal": "kidney", "cardiac": "heart"}
LABELS = ["O", "B-LOC", "I-LOC"]
LABEL_OF = {"New": 1, "York": 2, "Os": 1, "##lo": 0, "Paris": 1}
PLAIN = "kidney heart failure disease liver city river flows the in is near . ,"
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *PLAIN.split(), *SYNONYMS, *LABEL_OF]
MOST_TOKENS = 64  # fewer than a window has


def _saved(network, folder):
    wordpiece = models.WordPiece({word: n for n, word in enumerate(WORDS)}, unk_token="[UNK]")
    tokenizer = Tokenizer(wordpiece)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, pad_token="[PAD]", model_max_length=MOST_TOKENS
    ).save_pretrained(folder)
    network.save_pretrained(folder)
    return folder


def _config(layers=0, **more):
    sizes = {"hidden_size": 64, "intermediate_size": 8, "num_attention_heads": 1}
    return transformers.BertConfig(vocab_size=len(WORDS), num_hidden_layers=layers, **sizes, **more)


def _set_vectors(embeddings, axes):
    """Each word points along an axis, or nowhere. Layer normalisation keeps them orthogonal."""
    for table in (embeddings.position_embeddings, embeddings.token_type_embeddings):
        table.weight.data.zero_()
    vectors = np.zeros((len(WORDS), 64), np.float32)
    for row, axis in enumerate(axes):
        if axis is not None:
            vectors[row, 2 * axis : 2 * axis + 2] = 1, -1
    embeddings.word_embeddings.weight.data = torch.from_numpy(vectors)


def encoder(folder):
    """Its cosines are those of bags of words, in which synonyms are one word."""
    network = transformers.BertModel(_config())
    axes = [None if word[0] == "[" else WORDS.index(SYNONYMS.get(word, word)) for word in WORDS]
    _set_vectors(network.embeddings, axes)
    return _saved(network, folder)


def random_encoder(folder):
    torch.manual_seed(0)
    return _saved(transformers.BertModel(_config(layers=1, initializer_range=0.5)), folder)


def tagger(folder):
    """It gives each word the label of LABEL_OF, or else O."""
    network = transformers.BertForTokenClassification(_config(id2label=dict(enumerate(LABELS))))
    _set_vectors(network.bert.embeddings, [LABEL_OF.get(word, 0) for word in WORDS])
    network.classifier.weight.data = 3 * torch.eye(64)[:6:2]
    network.classifier.bias.data.zero_()
    return _saved(network, folder)
