#!/usr/bin/env python3
"""Records what a server makes of cases.txt: ./record.py mariadb -uroot -S SOCKET > mariadb-10.11.txt

The first line is the server's version. Each other line is a statement, a tab, and SHOW CREATE TABLE after it.
"""
import pathlib
import subprocess
import sys

DATABASE = "sql_cases"
RESET = (
    f"DROP DATABASE IF EXISTS {DATABASE}; CREATE DATABASE {DATABASE} CHARSET utf8mb4; USE {DATABASE};"
    "CREATE TABLE p (id INT PRIMARY KEY);"
)


def run(sql):
    command = [*sys.argv[1:], "--batch", "--raw", "--skip-column-names", "--default-character-set=utf8mb4"]
    return subprocess.run(command, input=sql, capture_output=True, encoding="utf-8", check=False)


def main():
    print(run("SELECT VERSION()").stdout.strip())
    statements = []
    for line in pathlib.Path(__file__).with_name("cases.txt").read_text(encoding="utf-8").splitlines():
        if not line or line.startswith("#"):
            continue
        statements = [f"CREATE TABLE t {line}"] if line.startswith("(") else [statements[0], f"ALTER TABLE t {line}"]
        result = run(RESET + ";".join(statements) + "; SHOW CREATE TABLE t")
        if result.returncode == 0:
            shown = result.stdout.split("\t", 1)[1]
            print(statements[-1], " ".join(part.strip() for part in shown.splitlines()), sep="\t")
        else:
            print("refused:", line, result.stderr.splitlines()[-1], file=sys.stderr)
    run(f"DROP DATABASE {DATABASE}")


main()
