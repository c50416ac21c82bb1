import io
import logging

from fastsr import progress


def test_a_slow_first_step_does_not_spoil_the_estimate(monkeypatch, caplog):
    times = iter([0, 60, *range(64, 200, 4)])
    monkeypatch.setattr(progress, "monotonic", lambda: next(times))
    monkeypatch.setattr(progress.display, "bars", True)
    monkeypatch.setattr("sys.stderr", io.StringIO())
    with caplog.at_level(logging.INFO, "fastsr"), progress.progress("Work", 10) as advance:
        for _ in range(4):
            advance()
    assert caplog.messages == ["Work: 10%", "Work: 40%, about 24 s remaining"]
