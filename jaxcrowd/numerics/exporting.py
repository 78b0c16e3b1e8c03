"""Keeping traced programs between processes.

JAX's compilation cache is looked up by the traced program, so every process still traces, which
is half of a command's time on a small job.
"""

import functools
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

import jax
import jaxlib

Class = TypeVar("Class", bound=type)


class Store(Protocol):
    """Bytes by key, which it must forget when the package's code changes."""

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, content: bytes) -> None: ...


_store: Store | None = None


def keep_in(store: Store | None) -> None:
    """For commands alone: a caller of the library may change its code while it runs."""
    global _store
    _store = store


def exportable(cls: Class) -> Class:
    """Lets a named tuple be in the result of a function that is `traced_once`."""
    name = f"{cls.__module__}.{cls.__qualname__}"
    jax.export.register_namedtuple_serialization(cls, serialized_name=name)
    return cls


def traced_once(fn: Callable[..., Any]) -> Callable[..., Any]:
    """To go under `jax.jit`. `fn` is a module's function, or a `vmap` of one.

    It pays only for a long program, as JAX imports SciPy to call one that was kept.
    """

    @functools.wraps(fn)
    def lookup(*args: Any, **options: Any) -> Any:
        leaves, tree = jax.tree.flatten((args, options))
        traced = {n: leaf for n, leaf in enumerate(leaves) if isinstance(leaf, jax.core.Tracer)}
        # Without `jit`, arrays would become constants of the program, and no key tells them apart.
        is_plain = [n in traced or isinstance(x, int | float | str) for n, x in enumerate(leaves)]
        if _store is None or not all(is_plain):
            return fn(*args, **options)
        types = [jax.typeof(leaf) if n in traced else leaf for n, leaf in enumerate(leaves)]

        def flat_fn(*values: jax.Array) -> Any:
            given = dict(enumerate(leaves)) | dict(zip(traced, values, strict=True))
            args, options = jax.tree.unflatten(tree, given.values())
            return fn(*args, **options)

        platform = jax.export.default_export_platform()
        setting = jax.__version__, jaxlib.__version__, platform, sorted(jax.config.values.items())
        key = repr((fn.__module__, fn.__qualname__, tree, types, setting))
        if (content := _store.get(key)) is None:
            exported = jax.export.export(jax.jit(flat_fn))(*(types[n] for n in traced))
            _store.put(key, content := bytes(exported.serialize()))
        # Read back even when new, so that the next process finds this one's compiled program.
        return jax.export.deserialize(bytearray(content)).call(*traced.values())

    return lookup
