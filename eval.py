"""The same as `unionjax eval`."""

from unionjax.cli import run_command

if __name__ == "__main__":
    raise SystemExit(run_command("eval"))
