"""The tables that ingest writes."""

from spark_hashtags.warehouse.schema import Column, Holds, Table

POSTS = Table(
    "posts",
    "One row for each distinct post",
    (
        Column(
            "post_id",
            "string",
            "The network's id, or hash: and a hash of author, time and text if it has none",
            Holds.POST,
        ),
        Column(
            "user_id", "string", "The author's id, or the case-folded handle if the file gives no exact id", Holds.USER
        ),
        Column("user_name", "string", "The author's handle as the post gives it", Holds.HANDLE),
        Column("created_at", "timestamp", "When it was posted or reposted"),
        Column(
            "text", "string", "The full text; a repost reads RT @handle: and the original's text", Holds.ROW_CONTENT
        ),
        Column(
            "hashtags",
            "array<string>",
            "Distinct hashtags, without #, NFKC-normalised and case-folded",
            Holds.ROW_CONTENT,
        ),
        Column(
            "interactions",
            "array<struct<kind:string,user_id:string,user_name:string,post_id:string>>",
            "Whom it reposts, replies to, quotes or mentions: the id, case-folded handle and post, where known",
            Holds.ROW_CONTENT,
        ),
        Column("followers", "bigint", "The author's followers, as the post reports them"),
        Column("followees", "bigint", "The accounts that the author follows, as the post reports them"),
        Column("source", "string", "The file that this row was read from; see source_files", Holds.FREE_TEXT),
        Column(
            "language",
            "string",
            "Its ISO 639 code, as the file states it or else identified; null if unknown",
            Holds.NOTHING,
        ),
        Column("is_repost", "boolean", "It is a repost, by the file's own mark or by an opening RT @handle"),
        Column(
            "links",
            "array<string>",
            "The distinct addresses that it links to, expanded where the file has them",
            Holds.ROW_CONTENT,
        ),
        Column("edited_at", "timestamp", "When it was last edited; null if it was not"),
        Column("extra", "map<string,string>", "The columns named by --keep that have a value", Holds.ROW_CONTENT),
        Column("quotable", "boolean", "A report may show it. False if it is not fully public, or its author opts out"),
        Column("indexable", "boolean", "A search may find it. False if it is not fully public, or its author opts out"),
        Column("is_bot", "boolean", "Its author declares that the account is automated"),
        Column("by_handle", "boolean", "The file names its author by handle alone, so user_id is inferred"),
        Column(
            "alias_id",
            "string",
            "Another id by which a notice may name it: its last edit's, or its server's own",
            Holds.ROW_CONTENT,
        ),
        Column("account_created_at", "timestamp", "When its author's account was opened, if the file says so"),
    ),
    laid_out_by="created_at",
)

POST_COPIES = Table(
    "post_copies",
    "Posts that no result counts: those that a notice hides until it is undone, and other files' copies of stored"
    " posts, of which one takes over if the stored post's file is read another way",
    POSTS.columns,
    laid_out_by="created_at",
)

USERS = Table(
    "users",
    "One row for each author, and for each user in the --users file",
    (
        Column("user_id", "string", "As in posts", Holds.USER),
        Column(
            "user_name",
            "string",
            "The handle on the user's latest post that has one, or else listed_name",
            Holds.HANDLE,
        ),
        Column("listed_id", "string", "The id in the --users file", Holds.USER),
        Column("listed_name", "string", "The case-folded handle in the --users file", Holds.HANDLE),
        Column(
            "attributes",
            "map<string,string>",
            "The other columns of the --users file; null if not listed there",
            Holds.ROW_CONTENT,
        ),
        Column("is_author", "boolean", "The archive has a post of theirs"),
        Column("named_at", "timestamp", "When they last posted under user_name; null if no post gives a handle"),
    ),
)

USER_NAMES = Table(
    "user_names",
    "When each user went by each handle. By this a post that has only a handle finds its author",
    (
        Column("user_id", "string", "As in posts", Holds.USER),
        Column("user_name", "string", "The handle as written; null for posts that give none", Holds.HANDLE),
        Column("by_handle", "boolean", "As in posts. If so, the row is no evidence of who held the handle"),
        Column(
            "origin", "string", "Where it was seen: posts, post_copies, or notices for an identity event", Holds.NOTHING
        ),
        Column("first_at", "timestamp", "When it was first seen"),
        Column("last_at", "timestamp", "When it was last seen"),
    ),
)

TRACKED_TERMS = Table(
    "tracked_terms",
    "What counts as a hashtag though it has no #",
    (
        Column("kind", "string", "cashtags for --cashtags, or phrase for --track", Holds.NOTHING),
        Column("phrase", "string", "The phrase, as it stands in posts.hashtags", Holds.FREE_TEXT),
    ),
)

FOLLOWS = Table(
    "follows",
    "The edges of the latest --follows file",
    (
        Column(
            "follower_id", "string", "Who follows: a user_id, or the case-folded handle of an unknown user", Holds.USER
        ),
        Column("followee_id", "string", "Who is followed, likewise", Holds.USER),
    ),
)

TOMBSTONES = Table(
    "tombstones",
    "What every ingest leaves out, whether it arrives before or after",
    (
        Column(
            "kind",
            "string",
            "post if the platform deleted it; user or, without a known id, handle if erased",
            Holds.NOTHING,
        ),
        Column("id", "string", "Its post_id, user_id or case-folded handle", Holds.NOTHING),
    ),
)

NOTICES = Table(
    "notices",
    "The platforms' newest notice on each matter that can be undone, for each account or post",
    (
        Column(
            "post_id",
            "string",
            "The post. A line of batch compliance has both ids, until a post has its id",
            Holds.ROW_CONTENT,
        ),
        Column("user_id", "string", "The account", Holds.USER),
        Column(
            "matter",
            "string",
            "deactivated, deleted, protected, suspended, dropped, or Bluesky's status or label",
            Holds.NOTHING,
        ),
        Column(
            "effect", "string", "On the posts: show, withhold (from reports and search), hide or remove", Holds.NOTHING
        ),
        Column("noticed_at", "timestamp", "When it happened, if that is known"),
        Column("lapses_after", "timestamp", "A post of the account after this time undoes it"),
        Column("subject_created_at", "timestamp", "When the post or account was made, as a batch line says"),
    ),
)

REJECTS = Table(
    "rejects",
    "One row for each record that could not be used",
    (
        Column("source", "string", "The file; see source_files", Holds.FREE_TEXT),
        Column("member", "string", "The file within it, if it is a zip or tar archive", Holds.FREE_TEXT),
        Column("position", "bigint", "The line on which the record begins, or its row in Parquet or Delta, from 1"),
        Column("reason", "string", "What is wrong with it", Holds.FREE_TEXT),
    ),
)

SOURCE_FILES = Table(
    "source_files",
    "One row for each file as last read, and for each replaced version that still has posts. In each,"
    " records = posts + duplicates + notices + rejects",
    (
        Column(
            "source",
            "string",
            "The file's absolute path or URI; for a replaced version, then # and its time",
            Holds.FREE_TEXT,
        ),
        Column("role", "string", "posts, follows or users: the flag that named it", Holds.NOTHING),
        Column(
            "status",
            "string",
            "read, truncated (its readable part was kept), skipped (no tweets) or replaced",
            Holds.NOTHING,
        ),
        Column("format", "string", "The formats found in it", Holds.NOTHING),
        Column("records", "bigint", "Records in the file"),
        Column("posts", "bigint", "Records that were a post not seen before"),
        Column("duplicates", "bigint", "Records that repeat a post of this file or another"),
        Column("notices", "bigint", "Sound records that are not posts: stream notices, follows and users"),
        Column("rejects", "bigint", "Records that could not be used; see rejects"),
        Column("deleted", "bigint", "Those of its posts that a tombstone kept out when it was read"),
        Column("timezone", "string", "The zone assumed for times that had none; null if all had one", Holds.NOTHING),
        Column("notes", "array<string>", "What was assumed, damaged or skipped", Holds.FREE_TEXT),
        Column("size", "bigint", "Bytes"),
        Column("modified_at", "timestamp", "Its modification time; with size, this tells whether it has changed"),
        Column("options", "string", "The reading flags that it was given, as JSON", Holds.FREE_TEXT),
        Column("run_id", "string", "The run that read it; see runs", Holds.NOTHING),
        Column("fingerprint", "bigint", "Hash of its size and its first and last bytes"),
        Column("used_date_order", "boolean", "It has dates such as 03/04/2021, so --date-order can affect it"),
        Column("reader", "int", "The version of the reading rules; a file that older ones read is read again"),
        Column(
            "layouts",
            "array<string>",
            "For a table: which column became which field, and which were left out",
            Holds.FREE_TEXT,
        ),
        Column("cut_posts", "bigint", "Posts whose text ends in an ellipsis at a length at which Twitter cut posts"),
        Column(
            "used_options", "array<string>", "Those of author and include_private that can affect it", Holds.NOTHING
        ),
        Column("checksum", "bigint", "Of all of its bytes, by which it is known if it moves"),
    ),
)
