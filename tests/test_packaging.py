"""The metadata of the distribution."""

from support import ROOT


def test_the_citation_has_the_version(pegs):
    version = pegs("--version").out.split()[1]
    assert f"version: {version}\n" in (ROOT / "CITATION.cff").read_text()
    assert f"## {version}\n" in (ROOT / "CHANGELOG.md").read_text()
