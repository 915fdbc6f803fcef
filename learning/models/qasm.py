"""OpenQASM 3 through Qiskit's importer, mended where it misreads or refuses Qiskit's exports."""

import re
from collections.abc import Callable, Iterable
from itertools import count
from typing import Any

import openqasm3
from openqasm3 import ast
from openqasm3.visitor import QASMTransformer
from qiskit import QuantumCircuit
from qiskit_qasm3_import.converter import ConvertVisitor

from learning.models.expressions import FUNCTIONS
from learning.models.limits import MAX_DEVICE_QUBITS, MAX_GATES, MAX_QUBITS
from learning.models.qiskit_circuits import READ_QUBITS

_SAVE_AS_QPY = "save the circuit as QPY, with qiskit.qpy.dump"
_FUNCTIONS: dict[str, Callable[..., Any]] = FUNCTIONS | {
    "arcsin": FUNCTIONS["asin"],
    "arccos": FUNCTIONS["acos"],
    "arctan": FUNCTIONS["atan"],
    "sqrt": lambda value: value**0.5,
}
# Amazon Braket writes these names, with no include.
_OTHER_NAMES = {"cnot": "cx", "ccnot": "ccx", "phaseshift": "p", "si": "sdg", "ti": "tdg"}


def parse_qasm(text: str) -> QuantumCircuit:
    """The circuit that `text` describes."""
    if re.search(r"^\s*OPENQASM\s+2\b", text, re.MULTILINE):
        raise ValueError(
            "it is OpenQASM 2, which has no free parameters for features and weights; "
            f"write the circuit with qiskit.qasm3.dumps, or {_SAVE_AS_QPY}"
        )
    if any(int(index) >= MAX_DEVICE_QUBITS for index in re.findall(r"\$(\d+)", text)):
        raise ValueError(f"a physical qubit's number must be below {MAX_DEVICE_QUBITS:,}")
    try:
        program = openqasm3.parse(text)
    except openqasm3.parser.QASM3ParsingError as error:
        raise ValueError(f"its syntax is wrong {_position(error)}") from error
    _refuse_huge(program.statements)
    try:
        circuit = _Converter().convert(_mended(program)).circuit
    # The importer lets errors of Qiskit's and of Python's through.
    except Exception as error:
        raise ValueError(f"{str(error).rstrip('.')}. If it is valid, {_SAVE_AS_QPY}") from error
    if circuit.layout is not None:
        circuit.metadata = {READ_QUBITS: _measured_qubits(circuit)}
    return circuit


def _position(error: Exception) -> str:
    cause = error.__cause__.args[0] if error.__cause__ and error.__cause__.args else None
    token = getattr(cause, "offendingToken", None)
    return f"on line {token.line}, at '{token.text}'" if token else f"({error})"


class _Converter(ConvertVisitor):
    def _resolve_angle(self, node: ast.Expression, context: Any) -> Any:
        """The importer knows no powers, no functions, and no products of a gate's arguments.

        It has no public hook for angles, so setup.cfg bounds its version.
        """
        match node:
            case ast.UnaryExpression(op=sign, expression=operand) if sign.name == "-":
                return -self._resolve_angle(operand, context)
            case ast.BinaryExpression(op=sign, lhs=lhs, rhs=rhs) if sign.name in _FUNCTIONS:
                left, right = (self._resolve_angle(each, context) for each in (lhs, rhs))
                if sign.name == "/" and type(left) is type(right) is int and left % right:
                    raise ValueError(
                        f"{left}/{right} divides whole numbers, which OpenQASM rounds; "
                        f"write {left}.0/{right}"
                    )
                value = _FUNCTIONS[sign.name](float(left) if type(left) is int else left, right)
                is_whole = type(left) is type(right) is int and value.is_integer()
                return int(value) if is_whole else value
            case ast.FunctionCall(name=name, arguments=[argument]) if name.name in _FUNCTIONS:
                return _FUNCTIONS[name.name](self._resolve_angle(argument, context))
        return super()._resolve_angle(node, context)


class _Renamer(QASMTransformer[None]):
    def __init__(self, names: dict[str, str]) -> None:
        self._names = names

    def visit_Identifier(self, node: ast.Identifier) -> ast.Identifier:  # noqa: N802
        return ast.Identifier(self._names.get(node.name, node.name))


def _mended(program: ast.Program) -> ast.Program:
    numbers, defined = count(), set()
    for statement in program.statements:
        if isinstance(statement, ast.QuantumGateDefinition):
            # The importer binds arguments in the order of their names, not by position.
            names = {each.name: f"argument {next(numbers):06}" for each in statement.arguments}
            _rename_angles(statement, _Renamer(names))
            defined.add(statement.name.name)
    if any(isinstance(statement, ast.Include) for statement in program.statements):
        return program
    # With the standard gates included, a file's own `h` would be defined twice.
    own = {name: f"{name} (own)" for name in defined}
    for step in _gate_calls(program.statements):
        step.name.name = (_OTHER_NAMES | own).get(step.name.name, step.name.name)
    return ast.Program([ast.Include("stdgates.inc"), *program.statements])


def _rename_angles(gate: ast.QuantumGateDefinition, renamer: _Renamer) -> None:
    gate.arguments = [renamer.visit(each) for each in gate.arguments]
    for step in gate.body:
        if isinstance(step, ast.QuantumGate):
            step.arguments = [renamer.visit(each) for each in step.arguments]
        elif isinstance(step, ast.QuantumPhase):
            step.argument = renamer.visit(step.argument)


def _gate_calls(
    statements: Iterable[ast.QASMNode],
) -> Iterable[ast.QuantumGate | ast.QuantumGateDefinition]:
    for statement in statements:
        if isinstance(statement, ast.QuantumGate | ast.QuantumGateDefinition):
            yield statement
            yield from _gate_calls(getattr(statement, "body", ()))


def _measured_qubits(circuit: QuantumCircuit) -> list[int]:
    """On physical qubits, only the measurements say where each logical qubit has ended."""
    measured = {
        circuit.find_bit(step.clbits[0]).index: circuit.find_bit(step.qubits[0]).index
        for step in circuit.data
        if step.name == "measure"
    }
    if not measured:
        raise ValueError(
            "it uses physical qubits, such as $0, and does not say which of them to read; "
            f"measure every logical qubit into its own bit, or {_SAVE_AS_QPY}"
        )
    return list(dict.fromkeys(measured[bit] for bit in sorted(measured)))


def _refuse_huge(statements: Iterable[ast.QASMNode]) -> None:
    """A few lines can ask Qiskit for more qubits or gates than memory holds."""
    gates_in: dict[str, int] = {}
    total = 0
    for statement in statements:
        match statement:
            case (
                ast.QubitDeclaration(size=size)
                | ast.ClassicalDeclaration(type=ast.BitType(size=size))
            ) if size is not None:
                if not isinstance(size, ast.IntegerLiteral) or size.value > MAX_QUBITS:
                    raise ValueError(f"a register's size must be a number from 1 to {MAX_QUBITS}")
            case ast.QuantumGateDefinition(name=ast.Identifier(name=name), body=body):
                calls = [step.name.name for step in body if isinstance(step, ast.QuantumGate)]
                gates_in[name] = 1 + sum(gates_in.get(call, 1) for call in calls)
                if gates_in[name] > MAX_GATES:
                    raise ValueError(f"gate {name} expands past the limit of {MAX_GATES:,} gates")
            case ast.QuantumGate(name=ast.Identifier(name=name)):
                if (total := total + gates_in.get(name, 1)) > MAX_GATES:
                    raise ValueError(f"it expands past the limit of {MAX_GATES:,} gates")
