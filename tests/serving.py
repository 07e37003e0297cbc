"""A server of a warehouse on a free loopback port, and a client of it."""

from contextlib import contextmanager

import requests

from spark_hashtags.serve.server import serving
from spark_hashtags.serve.settings import ServeSettings


class Client:
    def __init__(self, server):
        self.server = server
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.headers["Authorization"] = f"Bearer {server.token}"

    def answer(self, path, headers=None, **query):
        return self.session.get(self.server.origin + path, params=query, headers=headers, timeout=60)

    def get(self, path, **query):
        answer = self.answer(path, **query)
        assert answer.status_code == 200, answer.text
        return answer.json()


@contextmanager
def client_of(warehouse):
    with serving(str(warehouse), ServeSettings(port=0)) as server:
        yield Client(server)
