"""Real Flink, with Paimon's own connector, as a client of `lochan serve`."""

from tests.support.flink_sql import flink, served_catalog


def test_flink_lists_reads_writes_alters_and_drops_tables(lake, served, tmp_path):
    ours = lake.using("--catalog", served.url)
    ours.sql("CREATE TABLE t (id INT PRIMARY KEY, v STRING); INSERT INTO t VALUES (1, 'a'); CREATE TABLE gone (id INT)")
    ours.sql("CREATE TABLE files USING parquet AS SELECT 7 AS id")
    tables, views, functions, rows, of_files, *_ = flink(
        served_catalog(served),
        tmp_path,
        "SHOW TABLES",
        "SHOW VIEWS",
        "SHOW USER FUNCTIONS",
        "SELECT * FROM t",
        "SELECT * FROM files",
        "INSERT INTO t VALUES (1, 'A'), (2, 'b')",
        "CREATE TABLE theirs (id INT, dt STRING) PARTITIONED BY (dt)",
        "INSERT INTO theirs SELECT id, v FROM t",
        "ALTER TABLE theirs ADD extra INT",
        "DROP TABLE gone",
        "DROP TABLE IF EXISTS gone",
    )
    assert (tables, views, functions) == (["+I[files]", "+I[gone]", "+I[t]"], [], [])
    assert (rows, of_files) == (["+I[1, a]"], ["+I[7]"])
    assert ours.rows("FROM t ORDER BY id") == [(1, "A"), (2, "b")]
    assert ours.rows("INSERT INTO theirs VALUES (3, 'c', 3); FROM theirs ORDER BY id") == [
        (1, "A", None),
        (2, "b", None),
        (3, "c", 3),
    ]
    assert ours.column("SHOW TABLES") == ["files", "t", "theirs"]


def test_flink_uses_tags_branches_views_and_renames(lake, served, tmp_path):
    ours = lake.using("--catalog", served.url)
    ours.sql("CREATE TABLE t (id INT PRIMARY KEY, v STRING); INSERT INTO t VALUES (1, 'a')")
    *_, tags, branches, views, viewed, renamed = flink(
        served_catalog(served),
        tmp_path,
        "CALL sys.create_tag('default.t', 'first')",
        "CALL sys.create_branch('default.t', 'work', 'first')",
        "INSERT INTO `t$branch_work` VALUES (2, 'b')",
        "CALL sys.fast_forward('default.t', 'work')",
        "ALTER TABLE t RENAME TO u",
        "CREATE VIEW v AS SELECT id * 10 AS big FROM u",
        "ALTER VIEW v RENAME TO w",
        "SELECT tag_name FROM `u$tags` WHERE tag_name = 'first'",
        "SELECT branch_name FROM `u$branches`",
        "SHOW VIEWS",
        "SELECT * FROM w",
        "SELECT * FROM u",
    )
    assert (tags, branches, views, viewed) == (["+I[first]"], ["+I[work]"], ["+I[w]"], ["+I[10]", "+I[20]"])
    assert renamed == ["+I[1, a]", "+I[2, b]"]
    assert ours.rows("FROM u ORDER BY id") == [(1, "a"), (2, "b")]
