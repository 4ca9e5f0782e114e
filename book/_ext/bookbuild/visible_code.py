"""Fail the build if a page's visible code depends on code that the reader cannot see."""

import ast
import symtable
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

from myst_nb.core.read import read_myst_markdown_notebook
from nbformat import NotebookNode
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

HIDDEN_TAGS = {"remove-cell", "remove-input"}


def setup(app: Sphinx) -> None:
    """Check every page before any is executed."""
    app.connect("env-before-read-docs", _check_pages, priority=100)


def find_hidden_dependencies(page: NotebookNode) -> list[str]:
    """Return the names that visible code reads after hidden code last bound or modified them.

    The build executes every cell, so a page with no such name also runs without its hidden cells.
    Folded cells count as visible.
    """
    hidden_names: set[str] = set()
    imports: dict[str, str] = {}
    dependencies: dict[str, None] = {}
    for cell in (cell for cell in page.cells if cell.cell_type == "code"):
        is_hidden = bool(HIDDEN_TAGS & set(cell.metadata.get("tags", [])))
        for statement in ast.parse(cell.source).body:
            read_names, bound_names = _get_global_names(statement)
            origins = dict(_get_import_origins(statement))
            if is_hidden:
                reimported_names = {
                    name for name, origin in origins.items() if imports.get(name) == origin
                }
                hidden_names |= (bound_names - reimported_names) | set(
                    _get_modified_names(statement)
                )
            else:
                # A compound statement binds a name, such as a loop variable, before it reads it.
                local_names = bound_names if hasattr(statement, "body") else set()
                dependencies |= dict.fromkeys(sorted((read_names - local_names) & hidden_names))
                hidden_names -= bound_names
                imports |= origins
    return list(dependencies)


def _get_global_names(statement: ast.stmt) -> tuple[set[str], set[str]]:
    """Return the global names that `statement` reads, in any nested scope, and that it binds."""
    scopes = [module := symtable.symtable(_isolate_comprehensions(statement), "<cell>", "exec")]
    for scope in scopes:
        scopes += scope.get_children()
    symbols = [symbol for scope in scopes for symbol in scope.get_symbols() if symbol.is_global()]
    read_names = {symbol.get_name() for symbol in symbols if symbol.is_referenced()}
    bound_names = {x.get_name() for x in module.get_symbols() if x.is_assigned() or x.is_imported()}
    if isinstance(statement, ast.AugAssign):
        read_names |= bound_names
    return read_names, bound_names


def _isolate_comprehensions(statement: ast.stmt) -> str:
    """Return the source of `statement` with each comprehension as a generator expression.

    Since Python 3.12, other comprehensions list their variables in the enclosing scope.
    """

    class Transformer(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            node = self.generic_visit(node)
            if isinstance(node, ast.DictComp):
                return ast.GeneratorExp(ast.Tuple([node.key, node.value]), node.generators)
            if isinstance(node, ast.ListComp | ast.SetComp):
                return ast.GeneratorExp(node.elt, node.generators)
            return node

    return ast.unparse(Transformer().visit(deepcopy(statement)))


def _get_import_origins(statement: ast.stmt) -> Iterator[tuple[str, str]]:
    """Yield each name that an import binds, with what it refers to."""
    if isinstance(statement, ast.Import | ast.ImportFrom):
        for alias in statement.names:
            yield alias.asname or alias.name, f"{getattr(statement, 'module', '')}.{alias.name}"


def _get_modified_names(statement: ast.stmt) -> Iterator[str]:
    """Yield `table` for an assignment such as `table["column"] = ...` outside any function."""
    if isinstance(statement, ast.FunctionDef):
        return
    for node in ast.walk(statement):
        if isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield next(x.id for x in ast.walk(node.value) if isinstance(x, ast.Name))


def _check_pages(app: Sphinx, env: BuildEnvironment, docnames: list[str]) -> None:
    failures = []
    for docname in docnames:
        page = read_myst_markdown_notebook(Path(env.doc2path(docname)).read_text("utf-8"))
        if dependencies := find_hidden_dependencies(page):
            failures.append(
                f"{docname}: visible code uses {', '.join(dependencies)}, which a hidden cell "
                "sets. Set each in a visible or folded cell, or give the hidden one another name."
            )
    if failures:
        raise SystemExit("\n".join(failures))
