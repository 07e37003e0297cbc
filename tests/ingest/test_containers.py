import bz2
import gzip
import io
import lzma
import os
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import fs

from spark_hashtags.errors import UserError
from spark_hashtags.ingest.files import listing
from spark_hashtags.ingest.files.containers import zstd
from spark_hashtags.ingest.files.lines import lines_within, split_lines
from spark_hashtags.ingest.files.listing import list_files
from spark_hashtags.ingest.limits import MAX_CONTAINERS
from spark_hashtags.ingest.settings import IngestSettings
from spark_hashtags.runtime import stores
from tests.ingest.samples import FILES, V1, lines

TWEETS = lines(*V1).encode()


def tar(**members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def zipped(**members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


PACKERS = {
    "gz": lambda content: gzip.compress(content, mtime=0),
    "bz2": lambda content: bz2.compress(content, 1),
    "xz": lambda content: lzma.compress(content, preset=0),
    "zst": zstd.compress,
    "zip": lambda content: zipped(readme=b"Some tweets.", tweets=content),
    "tar of gz": lambda content: tar(readme=b"Some tweets.", tweets=gzip.compress(content, mtime=0)),
    "tar.gz": lambda content: gzip.compress(tar(tweets=content), mtime=0),
    "zip in tar": lambda content: tar(inner=zipped(tweets=content)),
}


@pytest.mark.parametrize("name", PACKERS)
def test_a_container_changes_nothing(read_bytes, name):
    result = read_bytes(PACKERS[name](TWEETS))
    assert result.records == read_bytes(TWEETS).posts and not result.report.truncated


@pytest.mark.parametrize("name", PACKERS)
def test_a_cut_container_keeps_its_start(read_bytes, name):
    packed = PACKERS[name](lines(*(V1[2] | {"id_str": str(n**3)} for n in range(1, 4001))).encode())
    result = read_bytes(packed[: len(packed) // 2])
    assert result.report.truncated and len(result.rejects) <= 1 and 1000 < len(result.posts) < 4000
    assert [post.post_id for post in result.posts] == [str(n**3) for n in range(1, len(result.posts) + 1)]


@given(st.sampled_from(sorted(PACKERS)), st.data())
def test_damage_to_a_container_is_no_crash(read_bytes, name, data):
    packed = bytearray(PACKERS[name](TWEETS).rstrip(b"\0"))
    packed[data.draw(st.integers(0, len(packed) - 1))] = data.draw(st.integers(0, 255))
    result = read_bytes(bytes(packed))
    assert result.report.records == len(result.records) and result.report.error is None


def test_a_tar_cut_between_members_is_noticed(read_bytes):
    whole = tar(one=TWEETS, two=TWEETS)
    result = read_bytes(whole[: whole.index(b"two\0")])
    assert result.report.truncated and len(result.posts) == 3


def test_rejects_name_their_member(read_bytes):
    (reject,) = read_bytes(tar(day=zipped(hour=TWEETS + b"nonsense, and more of it\n" + TWEETS))).rejects
    assert (reject.member, reject.position) == ("day/hour", 4)


def test_a_zipped_personal_archive_knows_its_owner(read_bytes):
    members = {
        "data/tweets.js": FILES["personal archive"][1],
        "data/like.js": 'window.YTD.like.part0 = [{"like": {"tweetId": "1", "fullText": "#liked"}}]',
        "data/account.js": 'window.YTD.account.part0 = [{"account": {"accountId": "7"}}]',
    }
    assert [post.user_id for post in read_bytes(zipped(**members)).records] == ["7"] * 3


def test_depth_is_limited(read_bytes):
    content = TWEETS
    for _ in range(MAX_CONTAINERS):
        content = gzip.compress(content)
    assert len(read_bytes(content).posts) == 3
    assert "nested deeper" in read_bytes(gzip.compress(content)).report.skip_reason


@given(st.lists(st.sampled_from([b"\n", b"a", b"bcd"]), min_size=1), st.integers(1, 9), st.integers(1, 5))
def test_splits_share_out_the_lines(pieces, step, block):
    content, parts = b"".join(pieces), []
    for start in range(0, len(content), step):
        blocks = (content[at : at + block] for at in range(start, len(content), block))
        parts.append(b"".join(lines_within(blocks, step, start > 0)))
    assert b"".join(parts) == content
    assert list(split_lines(content[at : at + block] for at in range(0, len(content), block))) == content.split(b"\n")
    assert all(part.endswith(b"\n") for part in list(filter(None, parts))[:-1])


def test_odd_names_globs_and_links(tmp_path):
    names = ["_a", ".b", "c:d", " e [1].json", "sub/f.json", os.fsdecode(b"g\xff")]
    for name in [*names, ".DS_Store", "warehouse/posts/part"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    (tmp_path / "dangling").symlink_to(tmp_path / "gone")
    found = list_files([str(tmp_path), (tmp_path / "_a").as_uri()], exclude=f"file:{tmp_path}/warehouse")
    assert sorted(file.path for file in found) == sorted(str(tmp_path / name) for name in names)
    assert len(list_files([str(tmp_path / " e [1].json")])) == len(list_files([f"{tmp_path}/s*/*.json"])) == 1
    with pytest.raises(UserError, match="no file at"):
        list_files([f"{tmp_path}/*.csv"])


def test_a_store_is_listed_and_read_through_pyarrow(read_path, tmp_path, monkeypatch):
    (tmp_path / "bucket/2021/03").mkdir(parents=True)
    (tmp_path / "bucket/2021/03/a.zip").write_bytes(zipped(a=TWEETS))
    store = fs.SubTreeFileSystem(str(tmp_path), fs.LocalFileSystem())
    for module in (listing, stores):
        monkeypatch.setattr(module, "file_system", lambda _: (store, "bucket"))
    for key in ("", "2021/", "2021/03/a.zip", "20*", "**/*.zip"):
        assert [file.name for file in list_files([f"s3://key:secret@bucket/{key}"])] == ["s3://bucket/2021/03/a.zip"]
    assert len(read_path("s3://bucket").posts) == 3


def test_credentials_in_a_uri_stay_out_of_the_record_of_a_run():
    recorded = IngestSettings(input=["s3://key:secret@b/a"], users="abfs://box@account/u").model_dump(mode="json")
    assert (recorded["input"], recorded["users"], recorded["follows"]) == (["s3://b/a"], "abfs://box@account/u", None)
