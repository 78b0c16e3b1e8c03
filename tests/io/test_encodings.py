"""Unicode is always read rightly; any other encoding is named by the user or in a warning."""

import io

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from jaxcrowd import InputError
from jaxcrowd.features.tables import match_columns, read_features
from jaxcrowd.io.formats.limits import Limits
from jaxcrowd.io.formats.sources import loaded, read_table
from jaxcrowd.io.formats.text import as_utf8
from jaxcrowd.io.notices import Caution
from jaxcrowd.kinds import read_job

RUSSIAN = "task,worker,label\n1,Анна,положительный\n1,Борис,отрицательный\n2,Анна,нейтральный\n"
POLISH = "item,length\nŁódź,1\nŻywiec,2\n"
LEGACY = {
    "cp1251": RUSSIAN,
    "koi8-r": RUSSIAN,
    "cp1252": "task,worker,label\n1,Jürgen,schön\n1,Anna,groß\n",
    "cp1250": "task,worker,label\n1,Łukasz,zły\n1,Małgorzata,średni\n",
    "cp932": "task,worker,label\n1,田中,いいえ\n1,佐藤,わからない\n",
}


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\x1a\ufeff`")))
@example("é")
@example("a,😀")
@example("a,\x1b[31mred\x1b[0m")
@example("a,\x1b$B$3$s\x1b(B")
@example("a,+AGEAYgBj-,~{<:Ky~}")
@example("a,\\~\x0c")
@example("BMI,é")
@example("# coding: cp037\na,b")
@example('<meta charset="cp1251">,é')
def test_utf8_is_never_misread(text):
    notices = []
    assert as_utf8(text.encode(), "input", None, notices)[0] == text.encode()
    assert not notices


def test_one_accent_after_megabytes_of_ascii():
    data = ("1,ann,yes\n" * 300_000 + "2,José,no\n").encode()
    assert as_utf8(data, "input", None, []) == (data, "utf-8")


def read_in(path, encoding):
    return read_table(loaded(path, "", encoding, Limits()))


@pytest.mark.parametrize("encoding", LEGACY)
def test_a_guess_is_named_in_a_warning(triples, file, encoding):
    path = file(LEGACY[encoding].encode(encoding))
    assert triples(path) == triples(path, encoding=encoding)
    assert triples(path) == triples(io.StringIO(LEGACY[encoding]))
    (warning,) = read_table(path).notices
    assert isinstance(warning, Caution) and encoding in warning and "--encoding" in warning
    assert not read_in(path, encoding).notices


def test_damaged_utf8_is_never_read_silently(file):
    path = file(("é" * 9).encode() + b",b\n\xff,c\n")
    table = read_table(path)
    assert f"not UTF-8, so read as {table.encoding}" in table.notices[0]
    with pytest.raises(InputError, match="line 2: not valid utf-8"):
        read_in(path, "utf-8")


@pytest.mark.parametrize("encoding", ["klingon", "hex", "undefined"])
def test_an_unknown_encoding_is_refused(file, encoding):
    with pytest.raises(InputError, match="not a known text encoding"):
        read_job(file(RUSSIAN), encoding=encoding)


@pytest.mark.parametrize("saved", ["cp1250", "utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_the_encoding_holds_for_features_that_are_not_in_unicode(file, saved):
    features = read_features(file(POLISH.encode(saved)), encoding="cp1250")
    assert features.items.to_list() == ["Łódź", "Żywiec"]


def test_text_that_is_decoded_already_stays():
    features = read_features(io.StringIO(POLISH), encoding="cp1250")
    assert features.items.to_list() == ["Łódź", "Żywiec"]


def answers(*classes):
    rows = (f"t{n // 3},w{n % 3},{classes[n // 3 % len(classes)]}\n" for n in range(90))
    return "item,annotator,label\n" + "".join(rows)


@pytest.mark.parametrize(
    "words", ["niño perro", "très bien", "£5 £10", "blå rød", "sì più", "thé café"]
)
def test_western_spreadsheets_are_read_as_such(file, words):
    job = read_job(file(answers(*words.split()).encode("cp1252")))
    assert sorted(job.classes) == sorted(words.split())


@pytest.mark.parametrize("named", [None, "cp949"])
@pytest.mark.parametrize("saved", ["cp949", "utf-8"])
def test_gold_is_in_the_annotations_encoding_or_in_unicode(file, named, saved):
    gold = file("item,label\nt0,중립\n".encode(saved), "gold.csv")
    job = read_job(file(answers("긍정", "부정", "중립").encode("cp949")), gold=gold, encoding=named)
    assert job.classes.to_list() == ["긍정", "부정", "중립"] and job.gold[0] == 2


@pytest.mark.parametrize("named", ["iso2022_jp", "utf-7", "hz"])
def test_the_flag_holds_for_gold_in_seven_bits(file, named):
    gold = file("item,label\nt0,犬\n".encode(named), "gold.csv")
    job = read_job(file(answers("猫", "犬").encode(named)), gold=gold, encoding=named)
    assert len(job.classes) == 2 and job.classes[int(job.gold[0])] == "犬"


def test_an_end_of_file_mark_does_not_hide_the_encoding_of_a_short_file(file):
    short = file("item,label\r\nt0,thé\r\n\x1a".encode("cp1252"), "gold.csv")
    assert read_table(short).frame["label"].to_list() == ["thé"]
    job = read_job(file(answers("café", "thé").encode("cp1252")), gold=short)
    assert job.classes.to_list() == ["café", "thé"] and job.gold[0] == 1


def test_the_flag_wins_over_what_looks_like_unicode_with_a_warning(file):
    table = read_in(file("a,b\n1,é\n"), "cp1252")
    assert table.frame["b"][0] == "Ã©" and "looks like utf-8" in table.notices[0]


@pytest.mark.parametrize("title", ["durée", "año", "Höhe", "José"])
def test_one_accent_above_many_numbers_is_western(file, title):
    rows = "".join(f"t{n},{n / 7},{n % 3}\n" for n in range(200))
    features = read_features(file(f"task,{title},y\n{rows}".encode("cp1252")))
    assert features.columns == [title, "y"] and f"gives '{title}'" in features.notices[0]


@pytest.mark.parametrize("named", ["utf-16", "utf-32-le", "cp1252"])
@pytest.mark.parametrize("text", ["item,x\nt0,1\n", "BMI,item\n1,thé\n"])
def test_plain_features_stay_plain_under_any_flag(file, named, text):
    features = read_features(file(text.encode()), encoding=named)
    assert features.items[0] in ("t0", "thé") and not features.notices


def test_features_in_yet_another_encoding_are_pointed_out(file):
    path = file("\n".join(["item,x", "положительный,1", "отрицательный,2"]).encode("cp1251"))
    (notice,) = read_features(path, encoding="cp1252").notices
    assert "read as cp1252, which gives 'ïîëîæèòåëüíûé'" in notice
    with pytest.raises(InputError, match=r"line 2: not valid utf-8. Save the file as UTF-8$"):
        read_features(path, encoding="utf-8")


def test_a_column_that_a_model_misses_comes_with_the_guessed_encoding(file):
    features = read_features(file("item,durée\nt0,1\n".encode("cp1252")))
    with pytest.raises(InputError, match=r"missing here.*not UTF-8.*pass --encoding"):
        match_columns(features, ["größe"], 1)
