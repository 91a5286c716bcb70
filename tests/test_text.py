import json
import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kbrisk.text import ENGLISH, Language


@pytest.mark.parametrize(
    ("code", "text", "tokens"),
    [
        ("hi", "हिन्दी भाषा।", ["हिन्दी", "भाषा"]),
        ("en", "İstanbul ISTANBUL", ["istanbul", "istanbul"]),
        ("tr", "İstanbul I\u0307zmir Irmak", ["istanbul", "izmir", "ırmak"]),
        ("fr", "Cafe\u0301s, l'été", ["cafés", "l", "été"]),
        ("de", "Haus\u00adtür", ["haustür"]),
    ],
)
def test_tokens(code, text, tokens):
    assert Language.of(code).tokens(text) == tokens


@given(st.text())
def test_composed_and_decomposed_text_give_the_same_tokens(text):
    composed, decomposed = (unicodedata.normalize(form, text) for form in ("NFC", "NFD"))
    assert ENGLISH.tokens(composed) == ENGLISH.tokens(decomposed)


@given(st.text())
def test_offsets_point_into_the_text_as_given(text):
    starts, words = ENGLISH.located_words(text)
    assert words == ENGLISH.words(text)
    for start, word in zip(starts, words, strict=True):
        assert text.startswith(word, start)


@given(st.text())
def test_format_1_keeps_its_tokeniser(text):
    words = list(re.finditer(r"\w+", text))
    language = Language(splits_at_marks=True)
    assert language.located_words(text)[0] == [word.start() for word in words]
    assert language.tokens(text) == [word[0].lower() for word in words]


def test_stop_words_are_a_list_in_english_and_the_commonest_words_elsewhere():
    commonest = ["der", "1999", "und", "stadt", *(f"wort{n}" for n in range(40))]
    german, english = Language.of("de", commonest), Language.of("en", commonest)
    words = ["Der", "und", "Stadt", "The", "1999", "x"]
    assert list(filter(german.is_content_word, words)) == ["Stadt", "The"]
    assert list(filter(english.is_content_word, words)) == ["Der", "und", "Stadt"]
    for language in (german, english, Language(splits_at_marks=True)):
        assert Language.from_json(json.loads(json.dumps(language.to_json()))) == language
