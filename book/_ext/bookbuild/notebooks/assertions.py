"""Remove assertions from a cell: they hold for the book's parameter values, not for a reader's."""

import ast

from IPython.core.inputtransformer2 import TransformerManager


def remove_assertions(source: str) -> str:
    """Return `source` without its assertions. Other lines keep their formatting and comments."""
    if "assert" not in source:
        return source
    # Magics are translated to Python for parsing. Stripping first preserves the line numbers.
    source = source.strip()
    tree = ast.parse(TransformerManager().transform_cell(source))
    lines = source.encode().split(b"\n")  # `ast` counts columns in UTF-8 bytes.
    for statement, needs_pass in sorted(_find_edits(tree), key=_get_position, reverse=True):
        first_index, last_index = (
            statement.lineno - 1,
            (statement.end_lineno or statement.lineno) - 1,
        )
        prefix = lines[first_index][: statement.col_offset]
        suffix = lines[last_index][statement.end_col_offset :]
        if prefix.strip() or suffix.strip().startswith(b";") or needs_pass:
            lines[first_index : last_index + 1] = [prefix + b"pass" + suffix]
        else:
            del lines[first_index : last_index + 1]
    return b"\n".join(lines).decode().strip()


def _get_position(edit: tuple[ast.stmt, bool]) -> tuple[int, int]:
    return edit[0].lineno, edit[0].col_offset


def _find_edits(node: ast.AST) -> list[tuple[ast.stmt, bool]]:
    """List the outermost assertions in `node`, each with whether its block then needs `pass`."""
    edits = []
    for _, block in ast.iter_fields(node):
        if not isinstance(block, list):
            continue
        becomes_empty = not isinstance(node, ast.Module) and all(map(_is_assertion, block))
        for child in block:
            if _is_assertion(child):
                edits.append((child, becomes_empty and child is block[0]))
            elif isinstance(child, ast.AST):
                edits += _find_edits(child)
    return edits


def _is_assertion(node: object) -> bool:
    """Match `assert`, calls such as `assert_allclose`, and loops or branches with nothing else."""
    match node:
        case ast.Assert():
            return True
        case ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(attr=name))):
            return name.startswith("assert_")
        case ast.For() | ast.If():
            return all(map(_is_assertion, node.body + node.orelse))
    return False
