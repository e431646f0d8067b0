"""Whatever a rules file holds, it is read or refused with a message that names it."""

import random

from roughtape._core.errors import ScenarioError
from roughtape._worlds.trading.spec.rules import Rules, read_rules

KEYS = [*Rules.__struct_fields__, "rules", "stop", '""', "a.b", "[rules]\nlong_only", "[[x]]\ny"]
VALUES = [
    *("true", "false", "0", "-0.0", "0.02", "1", "9.99", "1e400", "1e-400", "nan", "inf", "0x1f"),
    *("9" * 5000, "9" * 400 + "%", '"2 %"', ".5%", "0,02", "2025-01-01", "[" * 2000, "{a = 1}"),
    *("[]", '["A"]', '[""]', "[1]", '[["A"]]', '["\\u001b[2J"]', '"\\ud800"', "'''", ""),
]


def test_any_file_gives_rules_that_read_back_or_a_plain_message(tmp_path):
    lot, path, taken = random.Random(0), tmp_path / "rules.toml", 0
    for _ in range(600):
        lines = [f"{lot.choice(KEYS)} = {lot.choice(VALUES)}" for _ in range(lot.randint(1, 2))]
        data = bytearray("\n".join(lines).encode())
        if lot.random() < 0.2:
            data[lot.randrange(len(data))] = lot.randrange(256)
        path.write_bytes(data)
        try:
            rules = read_rules(path)
        except ScenarioError as error:
            said = str(error)
            assert str(path) in said and said.isprintable() and len(said) < 600, bytes(data)
        else:
            taken += 1
            assert read_rules(rules) == rules
    assert taken >= 10
