#!/usr/bin/env bash
# Have the release of format 4 write format-4.tar.xz: a tiny synthetic archive with the faults that format 5 mends, and
# a warehouse with the tables of `pipeline`.    usage, with that release on the path: make_format_4.sh
set -euo pipefail
out="$(cd "$(dirname "$0")" && pwd)/format-4.tar.xz"
mkdir /tmp/format-4 && cd /tmp/format-4

spark-hashtags demo --posts 500 --users 20 --hashtags 10 --weeks 10 --no-train
cd demo/tweets
printf 'tweet_id,user_id,screen_name,created_at,text\n1,11,Ann,2021-02-01T10:00:07Z,by id\n2,22,Bob,2021-02-01T10:00:07Z,closed\n' > ids.csv
printf 'screen_name,created_at,text\nAnn,2021-02-02T10:00:07Z,by handle\n' > handles.csv
printf 'author_id,created_at,text\nCy_2,2021-02-02T10:00:07Z,handle as id\n' > author_ids.csv
printf 'user,created_at,text,visibility\ndi,2021-02-02T10:00:07Z,for a list,list\n' > audience.csv
echo '{"user_delete": {"id": 22, "timestamp_ms": "1612260000000"}}' > notices.jsonl
cd ../..
printf '[build_core]\nk = 3\n[train_hcwmf]\ntop = 2\nhistory = 48\n[recommend]\nmodel = ["top-popularity"]\nn = 3\n[evaluate]\nstudy = ["consistency"]\n' > settings.toml
spark-hashtags pipeline --input demo/tweets --users demo/users.csv --follows demo/follows.csv \
    --config settings.toml --until 2021-03-15
find warehouse -name '.*.crc' -delete
XZ_OPT=-9 tar --format=posix --owner=0 --group=0 -cJf "$out" demo warehouse settings.toml
