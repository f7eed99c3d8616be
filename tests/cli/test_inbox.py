import json

import pytest
from click.testing import CliRunner

from newsvec.cli import main
from newsvec.cli.inbox import send_to_writer
from newsvec.errors import StorageError
from newsvec.streams.slot import SLOT_LENGTH
from tests.support.news import START, everything, numbered, publish
from tests.support.writer import running_writer


def test_a_replay_into_a_running_newsvec_publishes_what_one_alone_would(tmp_path):
    rows = [
        {"url": f"https://a.example/{n}", "time": str(START + n * SLOT_LENGTH), "title": f"Day {n}"}
        for n in range(4)
    ]
    file = tmp_path / "own.jsonl"
    file.write_text("\n".join(map(json.dumps, [*rows, {"url": "https://a.example/no-time"}])))

    def replay(data, *options):
        return CliRunner().invoke(main, ["replay", str(file), "--data", str(data), *options])

    assert replay(tmp_path / "alone").exit_code == 0
    with running_writer(tmp_path / "beside"):
        assert "its own settings" in replay(tmp_path / "beside", "--threshold", "0.9").stderr
        said = replay(tmp_path / "beside").stderr
        assert everything(tmp_path / "beside") == everything(tmp_path / "alone")
    assert "Sent 4 articles" in said
    assert "1 row rejected" in said


def test_a_replay_does_not_wait_for_a_writer_that_has_stopped(tmp_path):
    publish(tmp_path, [])
    with pytest.raises(StorageError, match="has stopped"):
        send_to_writer(tmp_path, numbered(1))
