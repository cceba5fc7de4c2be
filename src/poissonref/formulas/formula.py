"""Arithmetic given as text. A formula is data: it is parsed against a list of operations and never run as code."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Array, Immutable
from ..base.errors import InputError
from ..base.names import excerpt, suggest
from .intervals import FUNCTIONS, OPERATIONS, Interval
from .landmarks import Landmarks, find_landmarks
from .parts import Parts, Step, watch

# Far past what is typed, and within what Python's parser takes quickly and without overflowing its stack.
MAX_LENGTH = 20_000
MAX_BRACKETS = 100
MAX_DEPTH = 500

COORDINATES = ("x", "y", "z", *(f"x{axis}" for axis in range(4, 11)))

_NUMBERED = {"x1": "x", "x2": "y", "x3": "z"}
_CONSTANTS = {"pi": math.pi, "e": math.e}
_SYMBOLS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_COMPARISONS = {ast.Lt: ("<", False), ast.LtE: ("<=", False), ast.Gt: ("<", True), ast.GtE: ("<=", True)}
_SYNONYMS = {"ln": "log", "Abs": "abs", "minimum": "min", "maximum": "max", "pow": "**"}
_SYNONYMS |= {"arc" + name[1:]: name for name in ("asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh")}
_ANY_COUNT = ("min", "max", "hypot")
_STRAY = re.compile(r"[^A-Za-z0-9_ .,()*/+<>=-]")
_NUMBER_THEN_NAME = re.compile(
    r"(?<![\w.]) (\d[\d_]*\.?\d* | \.\d+) ([eE][+-]?\d+)?"  # A number,
    r"(?![eE][+-]?\d) [A-Za-z]\w*",  # and letters that are not its exponent.
    re.VERBOSE,
)
_ALLOWED = "Use numbers, + - * / **, brackets, functions such as exp(x), and where(x < 0, a, b)."


class Formula(Immutable):
    """A function of `variables`, such as "1 + x/2". `used` is the set of those that it mentions.

    `steps` are those of a stack machine. A condition, such as "0 < x < 1 or y > 2", has the values 1 and 0.
    """

    def __init__(self, text: str, variables: Sequence[str] = COORDINATES) -> None:
        if not isinstance(text, str):
            raise InputError(f"A formula must be text, such as '1 + x/2', not {excerpt(text)}.")
        self.text = text
        self.variables = tuple(variables)
        try:
            tree = parse(text)
            self.steps = _postfix(tree, self.variables)
        except InputError as error:
            raise InputError(f"The formula {excerpt(text)} {error}") from None
        self.used = frozenset(self.variables[step] for step in self.steps if isinstance(step, int))
        self.is_condition = _is_condition(tree)

    def __call__(self, *values: ArrayLike) -> Array:
        """The value at the leading variables, which are broadcast together. It is NaN where it is undefined."""
        self._require(len(values))
        return evaluate(self.steps, [np.asarray(value, dtype=np.float64) for value in values])

    @property
    def repeats_a_variable(self) -> bool:
        """Whether terms may cancel, which intervals do not see. Its bounds can then be too wide to show a wall."""
        return sum(isinstance(step, int) for step in self.steps) > len(self.used)

    def landmarks(self, lower: ArrayLike, upper: ArrayLike, jumps: bool = True) -> Landmarks:
        """Points of the box on features that a coarse sample misses: narrow peaks, dips, ridges, zeros and poles."""
        corners = np.array([lower, upper], dtype=np.float64).reshape(2, -1)
        self._require(corners.shape[1])
        return find_landmarks(self.steps, corners[0], corners[1], jumps)

    def on_boxes(self, centres: Array, half: Array, jumps: bool = True) -> Parts:
        """Bounds on the formula, and on each of its nonlinear parts, in the boxes centres ± half."""
        with np.errstate(all="ignore"):
            return watch(self.steps, centres, half, jumps)

    def _require(self, count: int) -> None:
        """It may use only the first `count` variables."""
        if missing := sorted(self.used - set(self.variables[:count])):
            raise InputError(
                f"The formula {excerpt(self.text)} uses {missing[0]}, which does not exist here. "
                f"Write it in {', '.join(self.variables[:count]) or 'numbers'} only."
            )

    def __repr__(self) -> str:
        return f"Formula({self.text!r})"


def evaluate(steps: Sequence[Step], variables: Sequence[Array]) -> Array:
    """Run the stack machine on numbers."""
    stack: list[Any] = []
    with np.errstate(all="ignore"):
        for step in steps:
            if isinstance(step, str):
                arity, value, _ = OPERATIONS[step]
                stack[-arity:] = [value(*stack[-arity:])]
            else:
                stack.append(variables[step] if isinstance(step, int) else step)
    return np.full(np.broadcast_shapes(*(array.shape for array in variables)), stack[0])


def enclose(steps: Sequence[Step], variables: Sequence[Interval]) -> Interval:
    """Run it on intervals."""
    stack: list[Any] = []
    with np.errstate(all="ignore"):
        for step in steps:
            if isinstance(step, str):
                arity, _, bounds = OPERATIONS[step]
                stack[-arity:] = [bounds(*stack[-arity:])]
            else:
                stack.append(variables[step] if isinstance(step, int) else (step, step))
    return stack[0]


def parse(text: str) -> ast.expr:
    """The syntax tree of a formula. Its names and operations are not checked yet."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"has {len(text):,} characters, past the limit of {MAX_LENGTH:,}. Use a Python callable.")
    text = " ".join(text.split()).replace("^", "**").replace("−", "-").replace("≤", "<=").replace("≥", ">=")
    if bitwise := re.search(r"[&|~]", text):
        raise InputError(f"holds {bitwise[0]!r}. Join conditions with the words and, or and not.")
    if re.search(r"(?<![<>])=", text):
        raise InputError("is not plain arithmetic: it holds '='. Compare with <, <=, > or >=.")
    if stray := _STRAY.search(text):
        raise InputError(f"is not plain arithmetic: it holds {stray[0]!r}. {_ALLOWED}")
    open_brackets = np.cumsum([(letter == "(") - (letter == ")") for letter in text])
    if open_brackets.max(initial=0) > MAX_BRACKETS:
        raise InputError(f"is nested past the limit of {MAX_BRACKETS} brackets. Simplify it.")
    if joined := _NUMBER_THEN_NAME.search(text):
        raise InputError(f"is not plain arithmetic at {excerpt(joined[0])}. Write each product with *, as in 2*x.")
    try:
        return ast.parse(text, mode="eval").body
    except SyntaxError as error:
        raise InputError(f"is not plain arithmetic: {error.msg}. {_ALLOWED}") from None
    except (RecursionError, MemoryError):  # How Python's parser reports that its stack is full.
        raise _too_deep() from None


def _too_deep() -> InputError:
    return InputError(f"is nested past the limit of {MAX_DEPTH} operations. Group long sums in brackets.")


def _postfix(tree: ast.expr, variables: tuple[str, ...]) -> tuple[Step, ...]:
    """The steps of a stack machine. The walk keeps its own stack, so depth costs no recursion."""
    waiting: list[tuple[ast.expr | str, int]] = [(tree, 0)]
    done: list[list[Step]] = []
    while waiting:
        node, depth = waiting.pop()
        if depth > MAX_DEPTH:
            raise _too_deep()
        if isinstance(node, str):
            arity = OPERATIONS[node].arity
            done[-arity:] = [_apply(node, done[-arity:])]
        elif isinstance(node, ast.Constant | ast.Name):
            done.append([_leaf(node, variables)])
        else:
            waiting += [(part, depth + 1) for part in reversed(_parts(node))]
    return tuple(done[0])


def _leaf(node: ast.Constant | ast.Name, variables: tuple[str, ...]) -> Step:
    """The index of a variable, or the value of a constant."""
    if isinstance(node, ast.Name):
        if node.id in variables:
            return variables.index(node.id)
        if _NUMBERED.get(node.id) in variables:
            return variables.index(_NUMBERED[node.id])
        if node.id in _CONSTANTS:
            return _CONSTANTS[node.id]
        raise InputError(f"uses the unknown name {excerpt(node.id)}. {suggest(node.id, [*variables, *_CONSTANTS])}")
    if type(node.value) not in (int, float):
        raise InputError(f"is not plain arithmetic: it holds {excerpt(node.value)}. {_ALLOWED}")
    return _finite(float(str(node.value)))  # Through text, a huge whole number becomes inf and does not raise.


def _parts(node: ast.expr) -> list[ast.expr | str]:
    """The operands of an allowed operation, and then its name."""
    match node:
        case ast.BinOp(left, operator, right) if type(operator) in _SYMBOLS:
            return [left, right, _SYMBOLS[type(operator)]]
        case ast.UnaryOp(ast.USub(), operand):
            return [operand, "negative"]
        case ast.UnaryOp(ast.UAdd(), operand):
            return [operand]
        case ast.Compare(left, operators, others) if all(type(operator) in _COMPARISONS for operator in operators):
            return _joined(
                [_comparison(*link) for link in zip([left, *others], operators, others, strict=False)], "and"
            )
        case ast.BoolOp(operator, operands):
            word = "and" if isinstance(operator, ast.And) else "or"
            return _joined([[_as_condition(operand, word)] for operand in operands], word)
        case ast.UnaryOp(ast.Not(), operand):
            return [_as_condition(operand, "not"), "not"]
        case ast.Call(ast.Name("where"), [condition, a, b], []):
            return [_as_condition(condition, "where"), a, b, "where"]
        case ast.IfExp():
            raise InputError("has an `if`. Write where(condition, a, b).")
        case ast.Call(ast.Name(written), arguments, []):
            return _parts_of_call(written, arguments)
        case ast.Call(ast.Attribute(ast.Name("np" | "numpy" | "math" as module), name)):
            raise InputError(f"is not plain arithmetic. Write {name}(...) without '{module}.'.")
    raise InputError(f"is not plain arithmetic at character {node.col_offset + 1}. {_ALLOWED}")


def _parts_of_call(written: str, arguments: list[ast.expr]) -> list[ast.expr | str]:
    """`_parts` of a function. Further arguments are taken one by one: max(a, b, c) is max(max(a, b), c)."""
    if written not in FUNCTIONS and written not in _SYNONYMS:
        raise InputError(f"calls the unknown function {excerpt(written)}. {suggest(written, FUNCTIONS)}")
    name = _SYNONYMS.get(written, written)
    arity = OPERATIONS[name].arity
    fits = len(arguments) >= arity if name in _ANY_COUNT else len(arguments) == arity
    if not fits:
        raise InputError(f"gives {written} {len(arguments)} arguments, but it takes {arity}.")
    parts: list[ast.expr | str] = [*arguments[:arity], name]
    for argument in arguments[arity:]:
        parts += [argument, name]
    return parts


def _comparison(left: ast.expr, operator: ast.cmpop, right: ast.expr) -> list[ast.expr | str]:
    name, is_reversed = _COMPARISONS[type(operator)]
    return [right, left, name] if is_reversed else [left, right, name]


def _joined(conditions: list[list[ast.expr | str]], word: str) -> list[ast.expr | str]:
    return [*conditions[0], *(part for condition in conditions[1:] for part in (*condition, word))]


def _is_condition(node: ast.expr) -> bool:
    is_negation = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    return is_negation or isinstance(node, ast.Compare | ast.BoolOp)


def _as_condition(node: ast.expr, word: str) -> ast.expr:
    if not _is_condition(node):
        raise InputError(
            f"gives `{word}` a number at character {node.col_offset + 1}. Give a condition, such as x > 0."
        )
    return node


def _apply(name: str, operands: list[list[Step]]) -> list[Step]:
    """The steps of one operation. Constants are folded, and squares are marked since their bounds are tighter."""
    constants = [steps[0] for steps in operands if len(steps) == 1 and isinstance(steps[0], float)]
    if len(constants) == len(operands):
        with np.errstate(all="ignore"):
            return [_finite(float(OPERATIONS[name].value(*constants)))]
    is_square = (name == "**" and _same(operands[1], [2.0])) or (name == "*" and _same(*operands))
    if is_square:
        name = "square"
        operands = operands[:1]
    steps = operands[0]
    for more in operands[1:]:
        steps += more
    steps.append(name)
    return steps


def _same(first: list[Step], second: list[Step]) -> bool:
    """Equality that tells variable 2 from the number 2.0."""
    return first == second and list(map(type, first)) == list(map(type, second))


def _finite(number: float) -> float:
    if not math.isfinite(number):
        raise InputError(f"holds a constant that is not finite ({number}). Keep each part defined and below 1e308.")
    return number
