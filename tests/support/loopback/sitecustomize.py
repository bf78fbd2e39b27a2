"""Sends every request of a Python process to the loopback chat services, so none reaches a real one."""

import os
from urllib.parse import urlsplit

VARIABLE = "RUNNER_TEST_CHAT_SERVICES"


def redirected(send):
    def to_loopback(adapter, request, **options):
        url = urlsplit(request.url)
        if url.hostname != "127.0.0.1":
            request.url = f"{os.environ[VARIABLE]}/{url.hostname}{url.path}?{url.query}"
        return send(adapter, request, **options | {"proxies": {}})

    return to_loopback


if __name__ == "sitecustomize" and VARIABLE in os.environ:
    from requests.adapters import HTTPAdapter

    HTTPAdapter.send = redirected(HTTPAdapter.send)
