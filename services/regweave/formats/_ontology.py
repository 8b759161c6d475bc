"""An ontology in OBO format."""

import re

import pandas as pd

from regweave.contract.data import Table
from regweave.contract.terms import ONTOLOGY_COLUMNS
from regweave.formats._source import Source

_LINE = re.compile(
    r"^[ \t]*(?:\[(\w+)\]|(id|namespace|alt_id|is_a|relationship|is_obsolete)[ \t]*:"
    r"[ \t]*([^\s!{]+)[ \t]*([^\s!{]*))",
    re.M,
)


def read_ontology(source: Source) -> Table:
    """Read each term's namespace, other ids and relations, and whether it is obsolete."""
    stanzas: list[list[tuple[str, str]]] = []
    facts: list[tuple[str, str]] = []
    for heading, tag, value, target in _LINE.findall(source.text().replace("\r", "\n")):
        if heading:
            facts = []
            stanzas += [facts] * (heading == "Term")
        elif tag == "relationship":
            facts.append((value, target))
        elif tag != "is_obsolete" or value.lower() == "true":
            facts.append((tag.removeprefix("is_") if tag == "is_obsolete" else tag, value))
    if not stanzas:
        raise source.error("it has no [Term]. An ontology is an OBO file, such as go-basic.obo.")
    rows = []
    for number, facts in enumerate(stanzas, 1):
        if not (term := dict(facts).get("id")):
            raise source.error(f"[Term] number {number} has no id. The file may be cut short.")
        rows += [(term, *fact) for fact in facts if fact[0] != "id"] or [(term, "namespace", "")]
    return pd.DataFrame(rows, columns=list(ONTOLOGY_COLUMNS), dtype=object)
