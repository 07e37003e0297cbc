#!/usr/bin/env bash
# Have the release of format 1 write format-1.tar.xz: a tiny synthetic archive, a warehouse with every table, and the
# flags of each command.    usage, with that release on the path: make_format_1.sh
set -euo pipefail
out="$(cd "$(dirname "$0")" && pwd)/format-1.tar.xz"
mkdir /tmp/format-1 && cd /tmp/format-1

spark-hashtags demo --posts 500 --users 20 --hashtags 10 --weeks 10 --no-train
printf 'user,date,text\nann,2021-02-01 10:00,old\n' > demo/tweets/latest.csv
printf 'user,date,text\nann,2021-02-02 10:00,shared\nann,2021-02-02 10:00,own\n' > demo/tweets/other.csv
spark-hashtags ingest --input demo/tweets
printf 'user,date,text\nann,2021-02-02 10:00,shared\n' > demo/tweets/latest.csv
spark-hashtags build-core --k 3
printf '[train_hcwmf]\ntop = 2\nhistory = 48\n[recommend]\nmodel = ["ranker", "integrated"]\nn = 3\n[evaluate]\nstudy = ["consistency"]\n' > settings.toml
spark-hashtags pipeline --input demo/tweets --users demo/users.csv --follows demo/follows.csv --group-by community \
    --config settings.toml --until 2021-03-15
for command in $(spark-hashtags --help | awk '/^  / {print $1}'); do
    echo "$command" $(spark-hashtags "$command" --help | grep -oE '(^  |, )--[a-z-]+' | tr -d ' ,' | sort -u)
done > flags.txt
find warehouse -name '.*.crc' -delete
XZ_OPT=-9 tar --format=posix --owner=0 --group=0 -cJf "$out" demo warehouse settings.toml flags.txt
