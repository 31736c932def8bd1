"""The books of bench/soak.py, for one second."""

import importlib


def test_the_books_balance_and_a_missing_file_upsets_them(
        build_dir, source_dir, tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(source_dir / "bench")
    soak = importlib.import_module("soak")
    threads = soak.Host(build_dir, soak.soak_flags(tmp_path, 0.25), 1, soak.CHUNK_CPU_NS).finish()
    files = sorted(tmp_path.glob("*.pb.gz"))
    assert soak.check_books(files, threads)
    files.remove(max(files, key=lambda path: path.stat().st_size))
    assert not soak.check_books(files, threads)
    assert "FAILED  soak-2 wall ns" in capsys.readouterr().out
