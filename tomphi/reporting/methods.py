"""What every study's methods paragraph shares: its models, its software and its references."""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

from tomphi.measures.catalog import MeasuredMethod
from tomphi.tables.text import capitalized

References = Mapping[tuple[str, int], str]  # by the first author and the year
OF_IIT = {
    ("Albantakis", 2023): "Albantakis, L., et al. (2023). Integrated information theory (IIT) 4.0: "
    "Formulating the properties of phenomenal existence in physical terms. PLOS Computational "
    "Biology, 19(10), e1011465. https://doi.org/10.1371/journal.pcbi.1011465",
    ("Oizumi", 2014): "Oizumi, M., Albantakis, L., & Tononi, G. (2014). From the phenomenology to "
    "the mechanisms of consciousness: Integrated information theory 3.0. PLOS Computational "
    "Biology, 10(5), e1003588. https://doi.org/10.1371/journal.pcbi.1003588",
}


def model(fields: Mapping[str, Any]) -> str:
    """From the fields of a `ModelInfo`. A folder's path is nothing to a reader."""
    own = fields["revision"].startswith("folder-")
    revision = fields["revision"].removeprefix("folder-")[:12]
    parts = [f"{'files with the digest' if own else 'revision'} {revision}", fields["dtype"]]
    parts += [f"{fields['quantization'][0]}-bit weights"] if fields["quantization"] else []
    return f"{PurePath(fields['name']).name if own else fields['name']} ({', '.join(parts)})"


def measures(method: MeasuredMethod) -> list[str]:
    """A sentence that defines each measure but Φ."""
    return [f"{capitalized(other.label)} is {other.meaning}." for other in method.stored[1:]]


def compose(sentences: Iterable[str], provenance: Mapping[str, Any], references: References) -> str:
    """The paragraph, and after an empty line each work that it cites."""
    about = " ".join(provenance["study"].get("about", "").split())
    text, models = " ".join(filter(None, [about, *sentences])), provenance["models"].values()
    models = [model for model in models if model["parameters"]]  # and not the user's arrays
    unused = {
        "glmm": "mixed models" not in text,
        "bitsandbytes": not any(one["quantization"] for one in models),
        "pyphi": provenance["study"].get("engine") != "pyphi",
        **dict.fromkeys(["torch", "transformers"], not models),
    }
    packages = [one for one in provenance["packages"] if not unused.get(one.split()[0])]
    packages.sort(key=lambda one: not one.startswith("tomphi "))
    paragraph = f"{text} The software was {', '.join(packages)}."
    cited = [
        entry
        for (author, year), entry in references.items()
        if re.search(rf"\b{author}\b[^()]{{0,25}}\(?{year}", paragraph)
    ]
    return "\n".join([paragraph, "", *sorted(cited)])
