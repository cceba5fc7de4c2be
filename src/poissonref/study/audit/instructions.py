"""A function's bytecode, without the names of its variables, its comments or its layout."""

import dis
from types import CodeType
from typing import Any, NamedTuple

_PADDING = ("NOP", "EXTENDED_ARG")  # The compiler adds these for line numbers and long jumps.


class Instructions(NamedTuple):
    """What a function and the functions written inside it do, and what they mention, each in order of appearance."""

    steps: list[tuple[str, Any]]
    outer_names: list[str]  # Global and enclosed variables.
    attributes: list[str]
    imports: list[str]
    texts: list[str]


def read_instructions(code: CodeType) -> Instructions:
    """The instructions of a function's code."""
    found = Instructions([], [], [], [], [])
    _read(code, code.co_freevars, found)
    return found


def _read(code: CodeType, enclosed: tuple[str, ...], found: Instructions) -> None:
    variables = list(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
    instructions = list(dis.get_instructions(code))
    positions = {}
    count = 0
    for instruction in instructions:
        positions[instruction.offset] = count
        count += instruction.opname not in _PADDING

    for instruction in instructions:
        operation = instruction.opname
        operand = instruction.argval
        if operation in _PADDING:
            continue
        if instruction.opcode in dis.hasconst:
            operand = _constant(code.co_consts[instruction.arg or 0], enclosed, found)
        elif instruction.opcode in dis.hasjrel:
            operand = positions[operand]
        elif operation in ("LOAD_GLOBAL", "STORE_GLOBAL", "LOAD_NAME"):
            operand = _number(operand, found.outer_names)
        elif instruction.opcode in dis.haslocal or instruction.opcode in dis.hasfree:
            names = operand if isinstance(operand, tuple) else (operand,)
            operand = [
                ("outer", _number(name, found.outer_names)) if name in enclosed else _number(name, variables)
                for name in names
            ]
        elif operation == "IMPORT_NAME":
            found.imports.append(operand)
        elif instruction.opcode in dis.hasname:
            _number(operand, found.attributes)
        found.steps.append((operation, operand))


def _constant(value: Any, enclosed: tuple[str, ...], found: Instructions) -> str:
    if isinstance(value, CodeType):
        _read(value, tuple(name for name in enclosed if name in value.co_freevars), found)
        return "code"
    if isinstance(value, str):
        _number(value, found.texts)
    return repr(sorted(value, key=repr) if isinstance(value, frozenset) else value)


def _number(name: str, known: list[str]) -> int:
    """The position of a name among those seen so far, to which it is added if it is new."""
    if name not in known:
        known.append(name)
    return known.index(name)
