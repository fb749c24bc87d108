import random
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dupsearch.matching.excerpts import differing_excerpts
from dupsearch.normalise import normalise
from dupsearch.progress import silent
from dupsearch.scoring import stream_scores

OPENING = (
    "Hello support team, I have been a customer of yours for about six years now and I have always been happy with "
    "the service that you provide. I already looked through the help pages, searched the community forum and asked "
    "a colleague, but I could not find an answer anywhere, so I am writing to you in the hope that you can help. "
)
DIFFERENT = {
    "word order": [
        ("Man bites dog", "Dog bites man"),
        ("Flights from London to Paris", "Flights from Paris to London"),
        ("How do I convert a string to an int?", "How do I convert an int to a string?"),
    ],
    "emoji and bare punctuation": [
        ("What does 😀 mean?", "What does 😡 mean?"),
        ("I love this 😀", "I love this 😡"),
        ("👍", "👎"),
        ("???", "!!!"),
        ("What does ?? mean in C#?", "What does ?. mean in C#?"),
        ("What does :) mean", "What does :( mean"),
    ],
    "other scripts": [
        ("ฉันจะเรียนภาษาอังกฤษได้อย่างไร", "ร้านอาหารที่ดีที่สุดอยู่ที่ไหน"),
        ("چگونه وزن کم کنم؟", "چگونه پول کم کنم؟"),
        ("What does สวัสดี mean in English?", "What does ขอบคุณ mean in English?"),
        ("What does má mean in Vietnamese?", "What does mà mean in Vietnamese?"),
        (f"What is the hash {'ab' * 60}?", f"What is the hash {'cd' * 60}?"),
    ],
    "symbols": [
        ("How do I read a file line by line in C++?", "How do I read a file line by line in C#?"),
        ("How do I read a file line by line in C++?", "How do I read a file line by line in C?"),
        ("What is 2+3?", "What is 2*3?"),
        ("What is 6/3?", "What is 6-3?"),
        ("What is 2+3*4?", "What is 2*3+4?"),
        ("What is 2³?", "What is 23?"),
        ("What does == do?", "What does === do?"),
        ("What does count-- do?", "What does count do?"),
        ("What is i++?", "What is ++i?"),
        ("Is AB+ blood rare?", "Is AB- blood rare?"),
        ("What is $5 worth?", "What is €5 worth?"),
        ("What is the square root of -1?", "What is the square root of 1?"),
        ("What is .NET?", "What is net?"),
    ],
    "serial numbers": [(f"Where is my order {n}?", f"Where is my order {n + 9}?") for n in range(481212, 999999, 9973)],
    "long texts": [
        (OPENING + "How do I reset my password?", OPENING + "How do I delete my account?"),
        (OPENING + "How do I reset my password?", OPENING.replace("Hello", "Hi") + "Where is my order?"),
        (OPENING + "How do I reset my password? " + OPENING, OPENING + "How do I delete my account? " + OPENING),
        (OPENING, OPENING + "How do I delete my account?"),
        ("word " * 9000 + "How do I cook rice?", "word " * 9000 + "How do I fix a bike?"),
    ],
}
SAME = {
    "keyword style": [
        ("trumps strategy of winning 2015 elections", "how did trump win 2015 elections"),
        ("best way learn python", "What is the best way to learn Python?"),
    ],
    "harmless swaps and signs": [
        ("Python vs Java: which is better?", "Java vs Python: which is better?"),
        ("How do I reset my password? 🙏", "How can I reset my password?"),
        ("How do I learn C++?", "How can I learn c++"),
        ("What is 2+3?", "What is 2 plus 3?"),
        ("Can I learn to swim at 40+?", "Can I learn to swim at 40?"),
        ("How do I invest $1000?", "How do I invest 1000$?"),
        ("How do I start an e-commerce site?", "How do I start an e commerce site?"),
        ("Where is a good café in Paris?", "Where is a good cafe in Paris?"),
        ("چگونه وزن کم کنم؟", "چگونه وزن کم کنم"),
    ],
    "long texts": [
        (OPENING + "How do I reset my password?", OPENING + "How can I reset my password?"),
        (OPENING + "How do I reset my password? Thanks!", OPENING + "How do I reset my password? Cheers."),
        (OPENING + "How do I reset my password?", OPENING.replace("happy", "pleased") + "How do I reset my password?"),
    ],
}
EVERY_PAIR = [pair for kinds in (DIFFERENT, SAME) for pairs in kinds.values() for pair in pairs]


def scores(matcher, pairs):
    return list(stream_scores(matcher, pairs, silent))


@pytest.mark.parametrize("kind", DIFFERENT)
def test_not_duplicates(matcher, kind):
    pairs = DIFFERENT[kind]
    assert [pair for pair, found in zip(pairs, scores(matcher, pairs), strict=True) if found >= 0.5] == []


@pytest.mark.parametrize("kind", SAME)
def test_duplicates(matcher, kind):
    pairs = SAME[kind]
    assert [pair for pair, found in zip(pairs, scores(matcher, pairs), strict=True) if found < 0.5] == []


def test_case_and_spacing_give_probability_one_in_any_script(matcher):
    pairs = [
        ("How do I  log in ?", "how do i login?"),
        ("ПРИВЕТ\u00a0мир", "привет мир"),
        ("İSTANBUL nerede", "istanbul NEREDE"),
        ("STRASSE", "Straße"),
        ("สวัสดี ครับ", "สวัสดีครับ"),
        ("می\u200cتوانم", "می توانم"),
    ]
    assert scores(matcher, pairs) == [1] * len(pairs)
    assert scores(matcher, [("Is 1 1/2 odd?", "Is 11/2 odd?")]) < [1]


def test_an_empty_side_is_no_duplicate(matcher):
    assert scores(matcher, [("", "Why?"), ("", ""), (" ", "\u200b")]) == [0, 0, 0]


def test_probability_ignores_order_and_batch(matcher):
    together = scores(matcher, EVERY_PAIR)
    alone = [scores(matcher, [pair[::-1]])[0] for pair in EVERY_PAIR]
    np.testing.assert_allclose(together, alone, atol=1e-9)


def test_random_text_in_another_script_is_never_a_duplicate(matcher):
    chance = random.Random(0)
    words = [
        "چگونه",
        "چرا",
        "بهترین",
        "راه",
        "کتاب",
        "وزن",
        "پول",
        "ایران",
        "زبان",
        "یادگیری",
        "کار",
        "درس",
        "است",
        "کنم",
    ]
    texts = list(dict.fromkeys(" ".join(chance.sample(words, 5)) for _ in range(200)))
    assert max(scores(matcher, list(pairwise(texts)))) < 0.1


texts = st.text(max_size=40) | st.text("ab1 +-*/#.?!$(😀é\n", max_size=20)


@given(texts, texts)
def test_any_two_texts_get_one_probability(matcher, first, second):
    forward, backward = scores(matcher, [(first, second), (second, first)])
    assert 0 <= forward == backward <= 1


@given(texts)
def test_normalising_twice_changes_nothing(text):
    assert normalise(normalise(text)) == normalise(text)


@given(
    st.lists(st.sampled_from(["a", "b.", "c?"]), max_size=6),
    st.lists(st.sampled_from(["a", "d", "e."]), max_size=6),
    st.integers(0, 60),
)
def test_excerpts_keep_the_difference(left, right, place):
    words = OPENING.split()
    first, second = (" ".join([*words[:place], *middle, *words[place:]]) for middle in (left, right))
    excerpts = differing_excerpts(first, second)
    assert all(a in first and b in second for a, b in excerpts)
    assert any(a != b for a, b in excerpts) == (first != second)
