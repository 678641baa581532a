"""Parses statements for Oracle or SQL Server. Usage: statements.py oracle|tsql < statements, each ended by a NUL."""
import sys

import sqlglot
from sqlglot import exp


def check(sql, dialect):
    tree = sqlglot.parse_one(sql, read=dialect)
    assert isinstance(tree, exp.Select)
    # sqlglot also takes much that only other servers have, so these look for what Oracle or SQL Server would refuse.
    assert " LIMIT " not in sql, "a LIMIT"
    assert not tree.find(exp.Tuple), "a tuple"
    assert all(len(each.expressions) <= 1000 for each in tree.find_all(exp.In)), "a long list"
    assert all(order.parent is tree for order in tree.find_all(exp.Order)), "ORDER BY in a subquery"
    terms = [each.this for each in tree.find_all(exp.Ordered)]
    assert len(terms) == len(set(terms)), "a column twice in ORDER BY"
    names = [each.alias for each in tree.expressions]
    assert " FETCH " not in sql or len(names) == len(set(names)), "a name twice before FETCH"


statements = sorted(set(sys.stdin.buffer.read().decode().split("\0")[:-1]))
faults = 0
for statement in statements:
    try:
        check(statement, sys.argv[1])
    except (AssertionError, sqlglot.errors.SqlglotError, ValueError) as fault:
        faults += 1
        print(f"{fault}: {statement[:1000]}", file=sys.stderr)
sys.exit(1 if faults or not statements else 0)
