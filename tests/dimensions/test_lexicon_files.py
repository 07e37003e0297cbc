"""The ratings and categories here are invented; only the layouts are those of the published lists."""

import pytest

from spark_hashtags.dimensions import lexicon_files
from spark_hashtags.dimensions.lexicon import load_lexicons, open_lexicon
from spark_hashtags.dimensions.lexicon_files import read_liwc, read_norms
from spark_hashtags.errors import UserError

LIWC = "%\n1\tpronoun\n31\tnegemo\n32\tanx\n40\tsocial\n%\nwe\t1\t40\nworr*\t31\t32\nworrywart\t1\n"


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "list").write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / "list")

    return save


@pytest.mark.parametrize(
    "text",
    [
        LIWC,
        "\ufeffMy list\r\n\r\n" + LIWC.upper().replace("\n", "\t\t\r\n"),
        LIWC.replace("\t", "  ").replace("\n", "\r"),
        LIWC.replace("\t", ";"),
        LIWC.replace("31\tnegemo", "\t031\tnegemo (Negative Emotions)").replace("anx", "emo_anx"),
        LIWC.replace("we\t1\t40", "we\t(02 134)31/1\t<of>32/40"),
    ],
)
def test_liwc_as_it_is_saved(saved, text):
    entries, notes = read_liwc(saved(text))
    assert entries == {"we": {"social"}, "worr*": {"negative", "anxiety"}, "worrywart": set()}
    assert [note.partition(" has ")[2] for note in notes] == [
        "no sadness words, so sadness_rate is null.",
        "no power words, so power_rate is null.",
    ]


@pytest.mark.parametrize(
    "text",
    [
        ",Word,V.Mean.Sum,V.SD.Sum,D.Mean.Sum,V.Mean.M\n1,null,7,1.2,3,2\n2,gloom,1,2.0,5,2\n",
        "Word\tWdnum\tValMn\tValSD\tDomMn\nnull\t1\t7\t1\t3\ngloom\t2\t1\t1\t5\n",
        "Description,Word No.,Valence Mean,Valence SD,Dominance Mean\nnull,1,7,(1),3\ngloom,2,1,(1),5\n",
        "null\t0.75\t0\t0.25\ngloom\t0.000\t0.1\t0.5\n",
        "My copy of NRC-VAD\n\nnull\t0.75\t0\t0.25\ngloom\t0.000\t0.1\t0.5\n",
        "term\tvalence\tarousal\tdominance\nnull\t0.5\t0\t-0.5\ngloom\t−1\t0\t0\n",
        'Word valence norms\r\n\r\n"WORD";"Dominance";"Valence"\r\n;;\r\nNull;3,0;7,0\r\n gloom ;5;1\r\nx;NA;\r\n',
        "word valence dominance\nnull 6 3\nnull 8 3\ngloom 1 5",
    ],
)
def test_norms_as_they_are_saved(saved, text):
    assert read_norms(saved(text))[:2] == ({"null": 0.75, "gloom": 0}, {"null": 0.25, "gloom": 0.5})


def test_norms_replace_words_but_not_emoji(saved):
    lexicon = load_lexicons(norms=[saved("word,valence\nbien,8\nvery well,8\n")])["en"]
    assert (lexicon.valence["bien"], "good" in lexicon.valence, lexicon.valence["😀"] > 0) == (3, False, True)
    assert lexicon.dominance == open_lexicon().dominance
    assert "no dominance ratings" in lexicon.notes[1] and "1 phrases" in lexicon.notes[2]


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_liwc, "word,valence\n", "between two % lines"),
        (read_liwc, "%\n1\tfunct\n%\nwe\t1\n", "no word in a category named negemo"),
        (read_liwc, LIWC + "alone\n", "Line 10 .* no category numbers"),
        (read_liwc, LIWC.encode("utf-16"), "not UTF-8"),
        (read_norms, "", "no header"),
        (read_norms, "token,a,v,d\ngood,0.1,0.9,0.5\n", "no header"),
        (read_norms, "word,valence\n,7\n", "word column .* is empty"),
        (read_norms, "good,7,3\n", "no header"),
        (read_norms, "word,valence\ngood,7\nbad,low\n", "Line 3 .* 'low' as its valence"),
        (read_norms, "word,valence\ngood,7,5\n", "Line 2 .* 3 cells, not 2"),
        (read_norms, "word,valence\ngood,70\nbad,5\n", "run from 5 to 70"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(saved, read, content, message):
    with pytest.raises(UserError, match=message):
        read(saved(content))


def test_missing_and_oversized_files(saved, monkeypatch):
    with pytest.raises(UserError, match=r"Cannot read .* --norms"):
        read_norms("/no/such/file")
    monkeypatch.setattr(lexicon_files, "MAX_BYTES", 10)
    with pytest.raises(UserError, match="over the limit"):
        read_liwc(saved(LIWC))


def test_a_broken_heart_is_not_positive():
    assert open_lexicon().valence["💔"] < 0 < open_lexicon().valence["💓"]


def test_a_list_without_a_language_shows_it_by_its_words(saved):
    stems = ["glück", "freund", "hoffnung", "schmerz", "traurig", "liebe", "angst", "krank", "wahr", "schön"]
    words = [stem + end for stem in stems for end in ("", "en", "lich", "los", "keit", "heit", "ung", "er", "es", "em")]
    lexicons = load_lexicons(norms=[saved("word,valence\n" + "".join(f"{word},7\n" for word in words))])
    assert lexicons["en"] == open_lexicon() and lexicons["de"].valence["glück"] == 2 and not lexicons["de"].categories
