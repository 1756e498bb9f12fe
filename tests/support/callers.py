"""A token, and the API calls that most tests start with."""

from django.test import Client

from memgate.core.access import Actor, authenticate
from memgate.core.actions import add_token
from memgate.core.models import Role


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


def body(response, status=200):
    assert response.status_code == status, response.content[:2000]
    return response.json()


class Caller:
    def __init__(self, project, name, role, **options):
        self.token = add_token(Actor.system(project), name, Role(role), **options)
        self.client = Client(headers={"Authorization": f"Bearer {self.token}"})

    @property
    def actor(self):
        return authenticate(self.token)

    def get(self, path, headers=None, **query):
        return self.client.get(f"/api/v1{path}", query or None, headers=headers)

    def post(self, path, data=None, headers=None):
        return self.client.post(
            f"/api/v1{path}", data or {}, content_type="application/json", headers=headers
        )

    def upload(self, path, file, headers=None, **fields):
        return self.client.post(f"/api/v1{path}", {"file": file, **fields}, headers=headers)

    def observe(self, text, **fields):
        return body(self.post("/observations", {"text": text, **fields}), 201)

    def recall(self, task, **fields):
        """The texts, best first."""
        return [memory["text"] for memory in body(self.post("/recall", {"task": task, **fields}))["memories"]]

    def proposals(self, **query):
        return body(self.get("/proposals", **query))["items"]

    def decide(self, proposal, action, **fields):
        """Gives the response. `proposal` has `id` and `digest`."""
        ruling = {"action": action, "digest": proposal["digest"], **fields}
        return self.post(f"/proposals/{proposal['id']}/decision", ruling)

    def approve(self, proposal, **fields):
        return body(self.decide(proposal, "approve", **fields))

    def remember(self, text, **fields):
        """Observes and approves, as a reviewer. Gives the memory's id."""
        observed = self.observe(text, **fields)
        self.approve(observed["proposal"])
        return observed["memory"]
