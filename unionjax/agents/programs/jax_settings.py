"""Changing JAX's settings where the user has left them alone."""

import os
from pathlib import Path
from typing import Any

import jax
import platformdirs

CACHE_BYTES = 2 * 2**30
"""Beyond this, the compiled programs that were used longest ago are dropped."""


def suggest(name: str, value: Any, unset: Any) -> bool:
    """Change a setting of JAX's unless the user has chosen it, and say whether it did. `unset` is JAX's default."""
    is_free = name.upper() not in os.environ and jax.config.values[name] == unset
    if is_free:
        jax.config.update(name, value)
    return is_free


def keep_compiled_programs() -> Path:
    """Turn on JAX's persistent cache, in the user's cache folder unless one is set, and return its folder."""
    suggest("jax_persistent_cache_min_compile_time_secs", 0.05, unset=1.0)
    folder = platformdirs.user_cache_path("unionjax") / "compiled"
    if suggest("jax_compilation_cache_dir", str(folder), unset=None):
        suggest("jax_compilation_cache_max_size", CACHE_BYTES, unset=-1)
    return Path(jax.config.values["jax_compilation_cache_dir"] or folder)
