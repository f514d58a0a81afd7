from pathlib import Path

import pytest

from votary import read_votes


@pytest.fixture
def read(tmp_path, monkeypatch):
    """`read_votes` on files that are given by their content: one text, or a dict by name."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def read(files, truth=None, **options):
        files = files if isinstance(files, dict) else {"votes.csv": files}
        paths = [write(name, content) for name, content in files.items()]
        return read_votes(*paths, truth=truth and write("known.csv", truth), **options)

    return read


@pytest.fixture(scope="session")
def cast():
    """Votes as {item: {voter: label}}, in which order plays no part."""

    def cast(votes):
        found = {item: {} for item in votes.items.tolist()}
        items, voters, classes = list(found), votes.voters.tolist(), votes.classes.tolist()
        for item, voter, label in zip(*votes.cast(), strict=True):
            found[items[item]][voters[voter]] = classes[label]
        return found

    return cast
