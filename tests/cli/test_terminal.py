import json
import sys

import msgspec

from newsvec.cli.terminal import print_json

RECORD = {"title": "Zürich \u202eshut\u2028\x1b[2J\x9b", "url": "https://one.example/a\x7fb\\\x85"}
ENCODED = msgspec.json.encode(RECORD)


def test_a_pipe_gets_json_exactly(capsysbinary):
    print_json(ENCODED, b"[]")
    print_json()
    assert capsysbinary.readouterr().out == ENCODED + b"\n[]\n"


def test_a_terminal_gets_the_same_values_and_cannot_be_steered(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_json(ENCODED)
    line = capsys.readouterr().out.removesuffix("\n")
    assert line.isprintable()
    assert json.loads(line) == RECORD
