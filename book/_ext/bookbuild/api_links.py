"""Link inline code to the API reference, where it names exactly one documented object."""

import inspect
import pkgutil
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode

import intertemporal

_NAME_OR_CALL = re.compile(r"(?P<name>[A-Za-z_]\w*(?:\.\w+)*)(?P<arguments>\(.*\))?", re.DOTALL)
_CALLABLE_TYPES = {"function", "method", "class", "exception"}
_UNLINKED_PARENTS = (nodes.reference, nodes.title, addnodes.desc_signature)


class ApiIndex:
    """The documented objects, by each name under which a page may mention them."""

    def __init__(self, object_types: Mapping[str, str]) -> None:
        """Index `object_types`, which maps each dotted name to its type, such as "method"."""
        self._object_types = object_types
        self._by_identity: dict[int, str] = {}
        self._by_suffix: defaultdict[str, set[str]] = defaultdict(set)
        # Names that also denote a column, a key or an argument.
        self._data_names = _find_string_keys()
        for full_name, object_type in object_types.items():
            parts = full_name.split(".")
            for start in range(len(parts)):
                self._by_suffix[".".join(parts[start:])].add(full_name)
            if object_type in ("method", "property", "attribute"):
                # An instance is named after its class: `fit.contrast`, `choices.select`.
                instance_name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", parts[-2]).lower()
                self._by_suffix[f"{instance_name}.{parts[-1]}"].add(full_name)
            elif object_type in _CALLABLE_TYPES | {"module"}:
                self._by_identity[id(pkgutil.resolve_name(full_name))] = full_name
            if object_type in ("function", "method", "class"):
                self._data_names.update(
                    inspect.signature(pkgutil.resolve_name(full_name)).parameters
                )

    def resolve_name(self, code: str) -> str | None:
        """Return the documented name that `code` mentions or calls, or None if it is ambiguous."""
        match = _NAME_OR_CALL.fullmatch(code)
        if not match:
            return None
        name = match["name"]
        prefix, *attributes = name.split(".")
        if attributes and prefix in ("it", "intertemporal"):
            value: object = intertemporal
            for attribute in attributes:
                value = getattr(value, attribute, None)
            if id(value) in self._by_identity:
                return self._by_identity[id(value)]
            name = ".".join(["intertemporal", *attributes])
        candidates = self._by_suffix.get(name, set())
        if len(candidates) != 1:
            return None
        (full_name,) = candidates
        if attributes:
            return full_name
        if self._object_types[full_name] not in _CALLABLE_TYPES:
            return None
        if match["arguments"] and self._object_types[full_name] != "method":
            return full_name
        # A plain lower-case word such as `power` is more often a value than a function.
        is_plain_word = name.isalpha() and name.islower() and not match["arguments"]
        if name in self._data_names or (is_plain_word and name not in intertemporal.__all__):
            return None
        return full_name


def _find_string_keys() -> set[str]:
    """Return the names that the library uses as subscripts or dictionary keys."""
    paths = Path(intertemporal.__file__).parent.rglob("*.py")
    source = "".join(path.read_text("utf-8") for path in paths)
    return set(re.findall(r'"([a-z]\w*)":', source)) | set(re.findall(r'\w\["(\w+)"\]', source))


def setup(app: Sphinx) -> None:
    """Add the links after Sphinx has resolved the explicit ones."""
    app.connect("doctree-resolved", _link_names)


@cache
def _build_index(object_types: tuple[tuple[str, str], ...]) -> ApiIndex:
    return ApiIndex(dict(object_types))


def _link_names(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    objects = app.env.domaindata["py"]["objects"]
    index = _build_index(tuple((name, x.objtype) for name, x in objects.items() if not x.aliased))
    for literal in list(doctree.findall(nodes.literal)):
        full_name = index.resolve_name(literal.astext())
        if full_name and _is_linkable(literal):
            entry = objects[full_name]
            link = make_refnode(app.builder, docname, entry.docname, entry.node_id, [], full_name)
            literal.parent.replace(literal, link)
            link.append(literal)


def _is_linkable(node: nodes.Element) -> bool:
    while node := node.parent:
        if isinstance(node, _UNLINKED_PARENTS):
            return False
    return True
