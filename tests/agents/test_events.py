"""Output that the real programs give only with a real provider, or in another version."""

import json

import pytest

from runner.agents.failures import sort
from runner.core.usage import Usage

REFUSED = 'level=ERROR message="stream error" error.error="Rate limit"'
STEP = {"type": "step_start"}


def printing(kind, *events, code=0, linger=0):
    text = "\n".join(event if isinstance(event, str) else json.dumps(event) for event in events)
    return {
        "kind": kind,
        "command": ["sh", "-c", f'printf "%s\\n" "$OUT"; sleep {linger}; exit {code}'],
        "env": {"OUT": text},
    }


@pytest.mark.parametrize(
    ("error", "status"),
    [
        ("You've hit your session limit · resets 3:50pm", "later"),
        ("Quota exceeded. Check your plan and billing details.", "later"),
        ("API Error: Unable to connect to API (ECONNREFUSED)", "later"),
        ("stream disconnected before completion: error sending request", "later"),
        ("unexpected status 502 Bad Gateway", "later"),
        ("Not logged in · Please run /login", "logged_out"),
        ('{"error": {"code": 400, "message": "API key not valid."}}', "logged_out"),
        ("unexpected status 400: the field rate_limit is unknown", "failed"),
        ("SyntaxError on line 429", "failed"),
    ],
)
def test_errors_are_sorted(error, status):
    assert sort(error) == status
    assert sort(error, effects=True) == "failed"


def test_an_error_in_the_json_counts_even_with_exit_0(put):
    result = {"type": "result", "subtype": "success", "is_error": True, "result": "Prompt is too long"}
    answer = put(printing("claude", result))
    assert (answer.status, answer.text, answer.error) == ("failed", "", "Prompt is too long")


def test_a_result_does_not_outweigh_exit_1(put):
    assert put(printing("claude", {"type": "result", "result": "HEARTBEAT_OK"}, code=1)).status == "failed"


@pytest.mark.parametrize("kind", ["claude", "codex", "gemini", "opencode"])
def test_output_without_a_result_is_a_failure(put, kind):
    answer = put(printing(kind, "An update is available", '{"cut": '))
    assert answer.status == "failed"
    assert "ended without a result" in answer.error


def test_events_of_another_shape_are_a_failure_not_a_crash(put):
    assert "unknown shape" in put(printing("codex", {"type": "turn.completed", "usage": None})).error


def test_a_total_that_shrank_was_started_afresh(put):
    result = {"type": "result", "result": "Hi", "total_cost_usd": 0.25}
    assert put(printing("claude", result), totals=Usage(usd=2)).usage.usd == 0.25


def test_a_failed_turn_keeps_the_conversations_totals(put):
    failed = {"type": "turn.failed", "error": {"message": "Quota exceeded."}}
    answer = put(printing("codex", failed, code=1), totals=Usage(500, 50))
    assert (answer.status, answer.usage, answer.totals) == ("later", Usage(), Usage(500, 50))


def test_opencode_is_stopped_when_its_first_retry_fails_too(put, monkeypatch):
    monkeypatch.setattr("runner.agents.retry_watch._PATIENCE", 600)
    answer = put(printing("opencode", REFUSED, REFUSED, linger=600), timeout=600)
    assert answer.status == "later"
    assert "Rate limit" in answer.error


@pytest.mark.parametrize(
    ("events", "status"),
    [([REFUSED], "later"), ([REFUSED, STEP], "timeout"), ([STEP, REFUSED, REFUSED], "timeout")],
    ids=["waiting", "recovered", "may-have-written"],
)
def test_a_timeout_while_opencode_waits_to_retry_means_later_unless_it_may_have_acted(put, events, status):
    assert put(printing("opencode", *events, linger=600), timeout=3, permissions="edit").status == status
