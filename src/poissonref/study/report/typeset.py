"""A study's settings as mathematics, in the part of LaTeX that Matplotlib draws by itself."""

import ast
import math
from fractions import Fraction
from typing import Any, NamedTuple

from ...formulas.formula import parse
from ...geometry.domain import Domain
from .curves import SIZES, SYMBOLS, describe, show

GREEK = {"ε": r"\varepsilon", "α": r"\alpha"}

LONGEST = 80
"""A longer formula fits no legend, and is cut as plain text."""

SUM, PRODUCT, POWER, ATOM = range(4)
"""How tightly a term binds. One that binds less tightly than its place needs gets brackets."""


class Term(NamedTuple):
    text: str
    binding: int

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def symbol(name: str) -> str:
    """A setting's name, for an axis or a legend."""
    letter = SYMBOLS[name]
    return f"${GREEK.get(letter, letter)}$" if len(letter) == 1 else letter


def norm(p: float) -> str:
    """ℓᵖ."""
    exponent = r"\infty" if math.isinf(p) else f"{p:g}"
    return rf"$\ell^{{{exponent}}}$"


def legend(named: dict[str, Any], domain: Domain) -> str:
    """The settings that name a line."""
    return ", ".join(_setting(name, value, domain) for name, value in named.items())


def _setting(name: str, value: Any, domain: Domain) -> str:
    if name == "graph":
        return value.replace("ε", r"$\varepsilon$")
    if name in SIZES and len(value) > LONGEST:
        return f"{symbol(name)} = {show(value)[:LONGEST]}..."
    if len(SYMBOLS[name]) > 1:
        return describe(name, value)
    written = _term(parse(value), _named_scales(domain)).text if name in SIZES else show(value).replace(",", r"\,")
    return f"{symbol(name)[:-1]} = {written}$"


def _named_scales(domain: Domain) -> dict[str, Term]:
    def scale(exponent: Fraction) -> Term:
        power = rf"(\log\,n\,/\,n)^{{{exponent}}}" if exponent != 1 else r"\log\,n\,/\,n"
        length = "" if math.isclose(domain.measure, 1) else rf"|\Omega|^{{{Fraction(1, domain.dim)}}}\,"
        return Term(length.replace("^{1}", "") + power, PRODUCT)

    return {"theorem": scale(Fraction(1, 3 * domain.dim)), "connectivity": scale(Fraction(1, domain.dim))}


def _term(node: ast.expr, scales: dict[str, Term]) -> Term:
    match node:
        case ast.Constant(float(number) | int(number)):
            return _number(number)
        case ast.Name(name):
            return scales.get(name, Term(r"\pi" if name == "pi" else name, ATOM))
        case ast.UnaryOp(operator, operand):
            sign = "-" if isinstance(operator, ast.USub) else ""
            return Term(sign + _term(operand, scales).within(PRODUCT), SUM)
        case ast.BinOp(left, operator, right):
            return _binary(_term(left, scales), operator, _term(right, scales))
        case ast.Call(ast.Name(name), arguments):
            inside = ", ".join(_term(argument, scales).text for argument in arguments)
            return Term(rf"\sqrt{{{inside}}}" if name == "sqrt" else rf"\mathrm{{{name}}}({inside})", ATOM)
    raise AssertionError(f"A checked formula holds {ast.dump(node)}.")


def _number(number: float) -> Term:
    digits, _, exponent = f"{number:.6g}".partition("e")
    return Term(rf"{digits} \cdot 10^{{{int(exponent)}}}", PRODUCT) if exponent else Term(digits, ATOM)


def _binary(left: Term, operator: ast.operator, right: Term) -> Term:
    match operator:
        case ast.Pow():
            return Term(f"{left.within(ATOM)}^{{{right.text}}}", POWER)
        case ast.Mult():
            factor = right.within(PRODUCT)
            needs_dot = factor[0].isdigit() or "/" in left.text[-4:]
            return Term(left.within(PRODUCT) + (r" \cdot " if needs_dot else r"\,") + factor, PRODUCT)
        case ast.Div():
            is_signed_atom = left.text.startswith("-") and left.text[1:].isalnum()  # As in −1/3.
            top = left.text if is_signed_atom else left.within(PRODUCT)
            return Term(f"{top}/{right.within(POWER)}", SUM if is_signed_atom else PRODUCT)
    sign = "+" if isinstance(operator, ast.Add) else "-"
    return Term(f"{left.text} {sign} {right.within(PRODUCT)}", SUM)
