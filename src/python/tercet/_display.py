"""Tables of public facts for notebooks. Nothing here computes or opens a secret."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any


def table(caption: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def row(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(x))}</{tag}>" for x in cells) + "</tr>"

    body = "".join(row("td", cells) for cells in rows)
    return (
        f"<table><caption>{escape(caption)}</caption><thead>{row('th', header)}</thead>"
        f"<tbody>{body}</tbody></table>"
    )


def secret(kind: str, array: Any, gradient: str = "") -> str:
    """`array` is a `SecretArray`."""
    session = array._session
    if session is None:
        place = "public, or in a plan"
    elif array.location:
        place = f"in the clear at {' and '.join(array.location)}"
    else:
        place = f"on shares at {', '.join(session.holders())}, under {session.settings().fields[0]}"
    facts = {"Type": array.dtype, "Shape": array.shape, "Values": place}
    facts |= {"Gradient": gradient} if gradient else {}
    return table(kind, list(facts), [list(facts.values())])
