"""Whatever is done to a file, reading it ends, and accounts for every record that it yields."""

import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_hashtags.ingest.limits import NESTED_TOO_DEEP, RECORD_TOO_LARGE
from spark_hashtags.ingest.load.scan import Batcher
from spark_hashtags.ingest.parse.formats.twitter_v1_fast import read_tweet
from spark_hashtags.ingest.parse.json_records import JsonReader
from spark_hashtags.ingest.reader import account_for
from spark_hashtags.ingest.reading import Reading, ReadOptions, Report
from tests.ingest.samples import FILES, ORIGINAL, V1, entities, lines, v1

JUNK = st.binary(max_size=4) | st.sampled_from([bytes([mark]) for mark in b'"\n\r\t,{}[]\\:0'] + [b"\\ud83d"])
WRONG = st.sampled_from(
    [None, True, 0, -1, 1.5, 1e300, 10**30, "", "NA", "²", "x1", "@é", "\ud83d", [], [None], [[]], {}, {"id": {}}]
)
JSON_FILES = [name for name, (_, content) in FILES.items() if content[0] in "[{"]


def assert_accounted_for(result):
    report = result.report
    assert (report.posts, report.rejects, report.records) == (
        len(result.posts),
        len(result.rejects),
        len(result.records),
    )
    assert report.records or report.skip_reason or report.error or report.truncated
    batcher = Batcher()
    batches = [*batcher.add(0, "file", result.records, report), *batcher.flush()]
    assert sum(batch.num_rows for batch in batches) > report.posts + report.rejects


def places(value):
    """Every container within a JSON value, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def spoilt(data, value):
    value = json.loads(json.dumps(value))
    for _ in range(data.draw(st.integers(1, 3))):
        if options := list(places(value)):
            holder, key = options[data.draw(st.integers(0, len(options) - 1))]
            if data.draw(st.booleans()):
                del holder[key]
            else:
                holder[key] = json.loads(json.dumps(data.draw(WRONG)))
    return json.dumps(value)


@pytest.mark.parametrize("name", FILES)
@given(data=st.data())
def test_mutated_bytes(read_bytes, name, data):
    content = bytearray(FILES[name][1].encode())
    for _ in range(data.draw(st.integers(1, 4))):
        at = data.draw(st.integers(0, len(content)))
        content[at : at + data.draw(st.integers(0, 20))] = data.draw(JUNK)
    assert_accounted_for(read_bytes(bytes(content)))


@pytest.mark.parametrize("name", FILES)
@given(data=st.data())
def test_truncation_keeps_the_posts_before_the_cut(read_bytes, name, data):
    content = FILES[name][1].encode()
    whole, result = read_bytes(content).posts, read_bytes(content[: data.draw(st.integers(0, len(content)))])
    assert_accounted_for(result)
    # Bare text that is cut still looks like text, so the last post of a table may differ.
    intact = result.posts if name in JSON_FILES else result.posts[:-1]
    assert intact == whole[: len(intact)]


@pytest.mark.parametrize("name", JSON_FILES)
@given(data=st.data())
def test_values_of_the_wrong_kind(read_bytes, name, data):
    content = FILES[name][1]
    values = map(json.loads, content.splitlines()) if content.endswith("\n") else [json.loads(content)]
    assert_accounted_for(read_bytes("\n".join(spoilt(data, value) for value in values)))


@given(st.lists(st.sampled_from(lines(*V1).splitlines()) | st.just('{"limit": {}}'), min_size=1), st.data())
def test_every_line_is_one_record_and_a_cut_line_costs_only_itself(read_bytes, records, data):
    at = data.draw(st.integers(0, len(records)))
    cut = records[0][: data.draw(st.integers(1, len(records[0]) - 1))]
    result = read_bytes("\n".join([*records[:at], cut, *records[at:]]) + "\n")
    assert result.report.records == len(records) + 1
    assert [reject.position for reject in result.rejects] == [at + 1]


@pytest.mark.parametrize("indent", [None, 2])
def test_a_bad_item_of_an_array_costs_only_itself(read_bytes, indent):
    result = read_bytes(json.dumps(V1, indent=indent).replace('"Bob"', "Bob"))
    assert ([post.user_name for post in result.posts], len(result.rejects)) == (["Ann", "Cy"], 1)


@settings(max_examples=1000)
@given(
    st.sampled_from([*V1, v1(2, "Cy", "@Bob see", entities=entities([], ["Bob"]), quoted_status=ORIGINAL)]), st.data()
)
def test_the_fast_path_declines_or_agrees_with_the_reference(tweet, data):
    assert read_tweet(json.dumps(tweet).encode())
    line, reading = spoilt(data, tweet).encode(), Reading(ReadOptions(), Report())
    if post := read_tweet(line):
        assert [post] == list(account_for(JsonReader(reading, fast=False).read_lines([line]), reading))


WORKER = """
import resource, sys
from spark_hashtags.ingest.files.listing import list_files
from spark_hashtags.ingest.reader import Split
from spark_hashtags.ingest.reading import ReadOptions
from spark_hashtags.ingest.load.scan import read_splits
for batch in read_splits(enumerate(Split(file, ReadOptions()) for file in list_files(sys.argv[1:]))):
    print(*batch["text"].to_pylist(), sep="\\n")
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def test_a_100_mb_line_and_deep_nesting_are_refused_within_a_small_worker(tmp_path):
    good, huge = lines(v1(0, "Ann", "kept")), lines(v1(1, "Bob", "x" * 10**8))
    deep = lines(v1(1, "Bob", "deep"))[:-2] + ', "extra": ' + "[" * 10_000 + "]" * 10_000 + "}\n"
    contents = [
        good + huge + deep + good,
        huge + good,
        deep + good,
        f"[{deep},{good}]",
        "[" * 10_000 + "]" * 10_000 + good,
    ]
    contents.append(f"user,date,text\nbob,2021-03-14,{'x' * 10**8}\nann,2021-03-14,kept\n")
    for number, content in enumerate(contents):
        (tmp_path / str(number)).write_text(content)
    # Through a shell, since a direct child would inherit the peak memory of this process.
    command = ["sh", "-c", '"$@" && true', "sh", sys.executable, "-c", WORKER, tmp_path]
    worker = subprocess.run(command, capture_output=True, text=True, check=True)
    *texts, peak = worker.stdout.splitlines()
    assert [texts.count(text) for text in ("kept", RECORD_TOO_LARGE, NESTED_TOO_DEEP)] == [7, 3, 4]
    assert int(peak) < 10**9
