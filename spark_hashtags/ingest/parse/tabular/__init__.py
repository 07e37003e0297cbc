"""Tables of any kind: delimited text, workbooks and columnar files, and the posts, follows and users in their rows."""
