"""Rewrites a kernel's source so that Python's operators do what Numba's do, and its loops end.

The names that it brings in are those of `interpreter`.
"""

import ast
from functools import cache
from types import CodeType
from typing import Any

from idpi_store.base import kernel_cache

STRETCH = 256
"""The most turns of a `for` loop between two looks at the clock."""

_IN_TIME = "perf_counter() < _deadline[0]"
# Python compares short integers fastest.
_WRAPPED = (
    "_ if type(_ := x) is not int or -2**29 < _ < 2**29 or -2**63 <= _ < 2**63 else _wrapped(_)"
)


def rewritten(code: CodeType) -> CodeType:
    """Return code that defines the function anew. It may be asked for once."""
    definition = _Rewriter().visit(_definitions(code.co_filename).pop(code.co_firstlineno))
    definition.decorator_list, definition.returns = [], None
    return compile(
        ast.fix_missing_locations(ast.Module([definition], [])), code.co_filename, "exec"
    )


@cache
def _definitions(path: str) -> dict[int, ast.FunctionDef]:
    """Return a file's decorated functions, by the line on which each starts."""
    return {
        node.decorator_list[0].lineno: node
        for node in ast.parse(kernel_cache.source(path)).body
        if isinstance(node, ast.FunctionDef) and node.decorator_list
    }


class _Filler(ast.NodeTransformer):
    def __init__(self, parts: dict[str, ast.AST]) -> None:
        self._parts = parts

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self._parts.get(node.id, node)


def _filled(template: str, **parts: ast.AST) -> Any:
    """Return the syntax of the expression `template`, with `parts` in place of their names."""
    return _Filler(parts).visit(ast.parse(template, mode="eval").body)


def _uncast(count: ast.expr) -> ast.expr:
    """Drop an unsigned cast from an index or a shift, where it only spares machine code a test."""
    match count:
        case ast.Call(ast.Attribute(attr="uint32" | "uint64"), [value]):
            return value
    return count


class _Rewriter(ast.NodeTransformer):
    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)

    def visit_For(self, node: ast.For) -> ast.For:
        self.generic_visit(node)
        is_short = f"length_hint(_ := x) <= {STRETCH}"
        node.iter = _filled(f"_ if {is_short} and {_IN_TIME} else _paced(_)", x=node.iter)
        return node

    def visit_While(self, node: ast.While) -> ast.While:
        self.generic_visit(node)
        node.body.insert(0, ast.Expr(_filled(f"{_IN_TIME} or _give_up()")))
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        match node.slice:
            case ast.Tuple([row, ast.Slice() as part]) if not isinstance(row, ast.Slice):
                node.value, node.slice = _filled("x[y]", x=node.value, y=row), part
            case ast.Tuple(indices):
                node.value = _filled("x.cells", x=node.value)
                indices[:] = map(_uncast, indices)
        node.slice = _uncast(node.slice)
        return self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        self.generic_visit(node)
        match node.targets:
            case [ast.Subscript(slice=ast.Slice()) as target]:
                target.ctx = ast.Load()
                return ast.Expr(_filled("_fill(x, y)", x=target, y=node.value))
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        if isinstance(node.target, ast.Name):
            value = ast.BinOp(ast.Name(node.target.id, ast.Load()), node.op, node.value)
            return ast.Assign([node.target], self.visit(value))
        # A memory view refuses an element that has overflowed.
        return self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        if isinstance(node.op, ast.LShift | ast.RShift):
            node.right = _uncast(node.right)
        match node:
            case ast.BinOp(_, ast.Add() | ast.Sub(), ast.Constant(1) | ast.Compare()):
                return self.generic_visit(node)  # Nothing counts to the end of 64 bits.
        match self.generic_visit(node):
            case ast.BinOp(x, ast.Div(), y):
                return _filled("1.0 * x / y", x=x, y=y)
            case ast.BinOp(x, ast.Pow(), ast.Constant(2)):
                return _filled("_ * _ if type(_ := x) is float else _give_up()", x=x)
            case ast.BinOp(x, ast.Pow(), y) if {type(x), type(y)} != {ast.Constant}:
                return _filled("_give_up()")
            case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mult() | ast.LShift()):
                return _filled(_WRAPPED, x=node)
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        self.generic_visit(node)
        if isinstance(node.op, ast.Invert):
            return _filled("not _ if type(_ := x) is bool else ~_", x=node.operand)
        return node

    def visit_Compare(self, node: ast.Compare) -> Any:
        # NumPy's booleans would turn the integers that they are added to into NumPy's.
        return _filled("True if x else False", x=self.generic_visit(node))
