import os

import jax.numpy as jnp

from unionjax.agents.programs import stored


def test_only_the_latest_programs_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "keep_compiled_programs", lambda: tmp_path)
    monkeypatch.setattr(stored, "MOST_PROGRAMS", 2)
    for age, name in enumerate(["oldest.exported", "older.exported", "other-cache"]):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (age, age))
    assert stored.run_stored("double", lambda: lambda x: 2 * x, jnp.float32(4)) == 8
    names = {path.name for path in tmp_path.iterdir()}
    assert len(names) == 3 and names > {"older.exported", "other-cache"}
