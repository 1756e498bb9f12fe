"""mem0's side. It runs in its own environment, with memgate's embedder and nothing else of memgate."""

import hashlib
import os
import socket
import tempfile
import uuid
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import psycopg

from benchmarks.speed import corpus, sides, vectors
from memgate.text.embed import get_embedder

USER = "benchmark"
LIMIT = 5


class SharedEmbedder:
    def __init__(self, config: Any) -> None:
        self.config = config

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        return get_embedder().embed([text])[0].tolist()


class Peer:
    def __init__(self, folder: Path, unused_port: int) -> None:
        os.environ |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(folder)}
        from mem0 import Memory
        from mem0.utils.factory import EmbedderFactory

        # Its configuration accepts only the providers that it ships, so ours takes the place of one.
        EmbedderFactory.provider_to_class["fastembed"] = "benchmarks.speed.peer.SharedEmbedder"
        store = {"connection_string": os.environ["DATABASE_URL"], "hnsw": True, "diskann": False}
        store["embedding_model_dims"] = get_embedder().dimensions
        llm = {"api_key": "none", "openai_base_url": f"http://127.0.0.1:{unused_port}/v1"}
        self.memory = Memory.from_config(
            {
                "vector_store": {"provider": "pgvector", "config": store},
                "embedder": {"provider": "fastembed"},
                "llm": {"provider": "openai", "config": llm},
                "history_db_path": str(folder / "history.db"),
            }
        )

    def recall(self, task: str) -> int:
        return len(self.memory.search(task, top_k=LIMIT, filters={"user_id": USER})["results"])

    def observe(self, text: str) -> None:
        self.memory.add(text, user_id=USER, infer=False)

    def load(self, size: int, cache: str) -> None:
        """The first lesson goes through `add`, and the others are copied in the form that it was given."""
        texts = [lesson.text for lesson in corpus.first_lessons(size)]
        embedded = vectors.embedded(texts, get_embedder(), Path(cache))
        self.observe(texts[0])
        with psycopg.connect(os.environ["DATABASE_URL"]) as database:
            [(first,)] = database.execute("SELECT payload FROM mem0").fetchall()
            assert first == _payload(texts[0], first["created_at"]), first
            indexes = database.execute(
                "SELECT indexname, indexdef FROM pg_indexes WHERE indexname LIKE 'mem0%idx'"
            ).fetchall()
            for name, _ in indexes:
                database.execute(f"DROP INDEX {name}")
            with database.cursor().copy("COPY mem0 (id, vector, payload) FROM STDIN") as copy:
                for text, vector in zip(texts[1:], embedded[1:], strict=True):
                    payload = psycopg.types.json.Json(_payload(text, datetime.now(UTC).isoformat()))
                    copy.write_row([uuid.uuid4(), str(vector.tolist()), payload])
            database.execute("SET maintenance_work_mem = '1GB'")
            for _, definition in indexes:
                database.execute(definition)


def _payload(text: str, at: str) -> dict[str, str]:
    digest = hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()
    said = {"user_id": USER, "role": "user", "data": text, "text_lemmatized": text, "hash": digest}
    return said | {"created_at": at, "updated_at": at}


if __name__ == "__main__":
    # The LLM's address is a port that this process holds and does not listen on, so a call there would fail.
    with tempfile.TemporaryDirectory(dir=os.environ["MEMGATE_HOME"]) as folder, socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        sides.answer_calls(Peer(Path(folder), held.getsockname()[1]))
