import pytest

from runner.core.errors import RunnerError
from runner.core.state import Ledger
from runner.system.store import Store


def opened(path):
    store = Store(path, Ledger)
    store.read()
    return store


def test_a_commit_cut_short_at_any_byte_never_happened(tmp_path):
    (store := opened(path := tmp_path / "ledger")).commit(Ledger(notices={"first": 1}))
    whole = path.stat().st_size
    store.commit(Ledger(notices={"second": 2}), {"notices": ["first"]})
    data = path.read_bytes()
    for size in range(whole, len(data)):
        path.write_bytes(data[:size])
        opened(path).commit(Ledger(notices={"third": 3}))
        assert opened(path).data.notices == {"first": 1, "third": 3}


def test_a_reader_follows_commits_through_a_rewrite_that_keeps_the_file_small(tmp_path):
    writer, reader = opened(path := tmp_path / "ledger"), opened(path)
    for number in range(100):
        writer.commit(Ledger(chains={"one": [str(number) * 10_000]}))
        assert reader.read() == writer.data
    assert path.stat().st_size < 400_000


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    (path := tmp_path / "ledger").write_text('{"version": 2, "put": {}}\n')
    with pytest.raises(RunnerError, match="newer runner"):
        opened(path)
