import pytest

from memgate.intake import memoryfiles


@pytest.fixture
def read(tmp_path):
    def saved_and_read(name, content):
        path = tmp_path / "upload"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return memoryfiles.read(path, name)

    return saved_and_read
