"""The shell, and completion in bash and zsh, in a terminal."""

import re
import signal
from pathlib import Path

import pytest

from tests.support.terminal import terminal

PROMPT = "lochan> "


@pytest.fixture
def shell(lake, tmp_path):
    def start(*flags, size=(24, 80)):
        return terminal(lake.command("sql", *flags), lake.environment() | {"HOME": str(tmp_path)}, size)

    return start


def test_it_edits_remembers_and_survives_errors(shell):
    with shell() as screen:
        screen.type("", PROMPT)
        screen.type("FROM nowhere;\n", "There is no table", PROMPT)
        screen.type("SELECT max(hash(range)) FROM range(1000000000000);\n", "\x1b[K1 s")
        screen.job.send_signal(signal.SIGINT)
        screen.type("", "cancelled", PROMPT)
        screen.type("SELECT 4\n", "...> ")
        assert re.search(r"\n\d+\.\d{3} s\n", screen.type("+ 29\x7f AS a;\n", '{"a":6}', PROMPT))
        screen.type("quit\n")
        assert screen.job.wait(60) == 0
    with shell() as screen:
        screen.type("", PROMPT)
        screen.type("\x1b[A\n", '{"a":6}', PROMPT)


def test_tab_completes_keywords_tables_and_columns(shell, lake):
    lake.sql("""CREATE DATABASE sales; CREATE TABLE sales.orders USING parquet AS SELECT 41 AS amount, 2 AS "unit price";
        CREATE VIEW recent AS FROM sales.orders""")
    with shell() as screen:
        screen.type("", PROMPT)
        screen.type("sele\t1 AS a fro\trec\twher\tamo\t= 41;\n", '{"a":1}', PROMPT)
        screen.type("FROM sales.or\to\n", "...> ")
        screen.type("SELECT o.am\t+ unit\tAS b;\n", '{"b":43}', PROMPT)
        # The table comes after the cursor.
        screen.type("SELECT amo FROM recent;" + "\x02" * len(" FROM recent;") + "\t\n", '{"amount":41}', PROMPT)
        screen.type("FROM nowhere WHERE x\t;\n", "There is no table", PROMPT)


def test_results_fit_the_terminal_unless_asked_not_to(shell):
    query = "SELECT range AS n, repeat('語', 50) AS a, repeat('b', 90) AS b, repeat('c', 30) AS c FROM range(2000);\n"
    with shell("--format=table", size=(12, 60)) as screen:
        screen.type("", PROMPT)
        table = screen.type(query, "shows all)").partition("\nn  a")[2].splitlines()[1:]
        assert table[-1] == "(2,000 rows; the first 7 shown; 3 of 4 columns shown; `fit off` shows all)"
        assert len(table) == 9 and all(len(line) + line.count("語") <= 60 for line in table[:-1])
        assert table[1].endswith("b...")
        screen.type("", PROMPT)
        screen.type("fit off\n", PROMPT)
        assert screen.type(query, "(2,000 rows)").count("b" * 90) == 2000


@pytest.mark.parametrize(
    "command, setup",
    [(["bash", "--norc", "-i"], ""), (["zsh", "-f", "-i"], "autoload -U compinit; compinit -u -D; ")],
    ids=["bash", "zsh"],
)
def test_completion_in_the_users_shell(lake, tmp_path, command, setup):
    (tmp_path / "nightly.sql").write_text("SELECT 6 * 7 AS answer")
    variables = lake.environment() | {"HOME": str(tmp_path), "PS1": "ready> "}
    variables["PATH"] = f"{Path(lake.command()[0]).parent}:{variables['PATH']}"
    with terminal(command, variables, (24, 200)) as screen:
        screen.type(f'cd; {setup}eval "$(lochan completion {command[0]})"; echo $((6 * 9))\n', "54", "ready> ")
        screen.type("lochan --form\tjs\tsq\t--ech\t-o memory-li\t1gb night\t\n", "> SELECT", '{"answer":42}')
