"""The decorators that make SQL functions of Python ones, and the finding of a function by its name."""

import copy
import importlib
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar, overload

from . import _hints, _pyflink, _vectors
from ._definition import Definition, FunctionContext, Instance, Kind, opened
from ._signature import Signature, Type, hints_of, result_type

F = TypeVar("F", bound=Callable[..., Any])
MARK = "__sqlc_function__"


@dataclass(frozen=True)
class Declaration:
    """A decorator's arguments. Hints are read when the function is registered, since they may name what follows it."""

    kind: Kind
    returns: Type = None
    takes: Sequence[Type] | None = None
    deterministic: bool = True


def declare(target: Any, declaration: Declaration) -> Any:
    if target is None:
        return partial(declare, declaration=declaration)
    if not callable(target):
        raise TypeError(f"{target!r} isn't a function or a class; a result's type is given as returns=...")
    # A built-in or a bound method takes no attribute, and one function may be declared in two ways.
    if not (inspect.isclass(target) or inspect.isfunction(target) and MARK not in vars(target)):
        target = partial(target)
    setattr(target, MARK, declaration)
    return target


@overload
def udf(
    function: F,
    /,
    *,
    returns: Type = ...,
    takes: Sequence[Type] = ...,
    vectorized: bool = ...,
    deterministic: bool = ...,
) -> F: ...
@overload
def udf(
    *, returns: Type = ..., takes: Sequence[Type] = ..., vectorized: bool = ..., deterministic: bool = ...
) -> Callable[[F], F]: ...
def udf(
    function: Any = None,
    /,
    *,
    returns: Type = None,
    takes: Sequence[Type] | None = None,
    vectorized: bool = False,
    deterministic: bool = True,
) -> Any:
    """Declares a scalar function: a function, which may be `async`, or a class with `eval` or `__call__`.

    Its types come from its hints, unless `returns` and `takes` give them. It is vectorized if it says so, or if its
    hints are columns of pyarrow, NumPy, pandas or Polars. It can still be called from Python.
    """
    return declare(function, Declaration("vectorized" if vectorized else "scalar", returns, takes, deterministic))


@overload
def udtf(function: F, /, *, returns: Type = ..., takes: Sequence[Type] = ..., deterministic: bool = ...) -> F: ...
@overload
def udtf(*, returns: Type = ..., takes: Sequence[Type] = ..., deterministic: bool = ...) -> Callable[[F], F]: ...
def udtf(
    function: Any = None, /, *, returns: Type = None, takes: Sequence[Type] | None = None, deterministic: bool = True
) -> Any:
    """Declares a table function, which yields its rows or returns an iterable of them."""
    return declare(function, Declaration("table", returns, takes, deterministic))


@overload
def udaf(accumulator: F, /, *, returns: Type = ..., takes: Sequence[Type] = ..., deterministic: bool = ...) -> F: ...
@overload
def udaf(*, returns: Type = ..., takes: Sequence[Type] = ..., deterministic: bool = ...) -> Callable[[F], F]: ...
def udaf(
    accumulator: Any = None, /, *, returns: Type = None, takes: Sequence[Type] | None = None, deterministic: bool = True
) -> Any:
    """Declares an aggregate: a class with an instance for each group.

    It has `accumulate(self, ...)` and `result(self)`, and may have `retract(self, ...)` and `merge(self, other)`.
    """
    return declare(accumulator, Declaration("aggregate", returns, takes, deterministic))


@overload
def udtaf(accumulator: F, /, *, returns: Type = ..., takes: Sequence[Type] = ..., deterministic: bool = ...) -> F: ...
@overload
def udtaf(*, returns: Type = ..., takes: Sequence[Type] = ..., deterministic: bool = ...) -> Callable[[F], F]: ...
def udtaf(
    accumulator: Any = None, /, *, returns: Type = None, takes: Sequence[Type] | None = None, deterministic: bool = True
) -> Any:
    """Declares a table aggregate: a class like that of `udaf`, whose `result` yields rows."""
    return declare(accumulator, Declaration("table aggregate", returns, takes, deterministic))


def is_function(thing: Any) -> bool:
    return callable(thing) or hasattr(type(thing), MARK) or _pyflink.is_function(thing)


def find(name: str) -> Definition:
    """The function that `CREATE FUNCTION ... AS 'module.name'` stands for."""
    module, _, attribute = name.rpartition(".")
    if not module:
        raise ValueError(f"write the function's module too, as in 'my_module.{name}' or '__main__.{name}'")
    return definition_of(getattr(importlib.import_module(module), attribute))


def definition_of(target: Any) -> Definition:
    if _pyflink.is_function(target):
        return _pyflink.definition_of(target)
    if not is_function(target):
        raise TypeError(f"{target!r} isn't a function")
    inner = target.func if isinstance(target, partial) else target
    label = getattr(inner, "__qualname__", type(inner).__qualname__)
    declaration = getattr(target, MARK, None)
    if hasattr(target, "accumulate") or declaration and declaration.kind.endswith("aggregate"):
        return aggregate(label, target, declaration)
    return per_row(label, target, declaration)


def per_row(label: str, target: Any, declaration: Declaration | None) -> Definition:
    is_class = inspect.isclass(target)
    has_instances = is_class or not (inspect.isroutine(target) or isinstance(target, partial))
    method = "eval" if hasattr(target, "eval") else "__call__"
    function = getattr(target, method) if has_instances else target
    if inspect.isasyncgenfunction(function):
        raise TypeError(f"{label} is an async generator, but only a scalar function can be async; return a list")
    declaration = declaration or Declaration("table" if inspect.isgeneratorfunction(function) else "scalar")
    signature = Signature(label, function, declaration.takes, skips_self=is_class)
    kind, read = declaration.kind, _hints.read_rows if declaration.kind == "table" else _hints.read
    result = read(signature.result)
    if kind == "scalar" and any(own.library for own in (*signature.hints, result)):
        kind = "vectorized"
    if inspect.iscoroutinefunction(function):
        if kind != "scalar":
            raise TypeError(f"{label} is async, which only a row-wise scalar function can be")
        kind = "async"

    def instantiate(context: FunctionContext) -> Instance:
        own = (target() if is_class else copy.deepcopy(target)) if has_instances else None
        call = getattr(own, method) if has_instances else target
        if kind == "async":
            from ._awaiting import on_event_loop

            return on_event_loop(signature.building(call), own, context)
        if kind == "vectorized":
            libraries = [hint.library or result.library or "pyarrow" for hint in signature.hints]
            call = _vectors.over_columns(call, libraries, context.time_zone)
        else:
            call = signature.building(call)
        return Instance(call, getattr(opened(own, context), "close", None))

    returns = result_type(label, declaration.returns, result)
    return Definition(
        label, kind, signature.parameters, signature.rest, returns, instantiate, declaration.deterministic
    )


def aggregate(label: str, accumulator: Any, declaration: Declaration | None) -> Definition:
    if not (inspect.isclass(accumulator) and hasattr(accumulator, "accumulate") and hasattr(accumulator, "result")):
        raise TypeError(f"as an aggregate, {label} must be a class with the methods accumulate and result")
    gives_rows = inspect.isgeneratorfunction(accumulator.result)
    declaration = declaration or Declaration("table aggregate" if gives_rows else "aggregate")
    if not declaration.kind.endswith("aggregate"):
        raise TypeError(f"{label} has the method accumulate; declare it with udaf or udtaf")
    signature = Signature(label, accumulator.accumulate, declaration.takes, skips_self=True)
    read = _hints.read if declaration.kind == "aggregate" else _hints.read_rows
    returns = result_type(label, declaration.returns, read(hints_of(accumulator.result).get("return", Any)))
    retract, merge = getattr(accumulator, "retract", None), getattr(accumulator, "merge", None)

    def instantiate(_: FunctionContext) -> Instance:
        return Instance(
            signature.building(accumulator.accumulate, after=1),
            create=accumulator,
            retract=retract and signature.building(retract, after=1),
            merge=merge,
            finish=accumulator.result,
        )

    return Definition(
        label,
        declaration.kind,
        signature.parameters,
        signature.rest,
        returns,
        instantiate,
        declaration.deterministic,
        retracts=bool(retract),
        merges=bool(merge),
    )
