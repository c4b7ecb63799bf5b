"""The command line. Each command is a module with an `Options` dataclass and `run(options) -> int`.

A command's module imports its heavy libraries inside `run`, so that `--help` and bad arguments answer at once.
"""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

import tyro

from unionjax.errors import InputError

COMMANDS = {
    "train": "train an agent",
    "eval": "compare agents on the same episodes",
    "plan": "make or repair a schedule from a spreadsheet",
    "suggest": "find free times for one more request",
    "check": "list the rules that a schedule breaks",
}
BAD_INPUT = 2
INTERRUPTED = 130
BROKEN_PIPE = 141


def run_command(name: str, arguments: Sequence[str] | None = None, prog: str | None = None) -> int:
    """Run one command and return its exit status."""
    command = import_module(f"unionjax.cli.{name}")
    try:
        parse = getattr(command, "parse", lambda args, prog: tyro.cli(command.Options, args=args, prog=prog))
        return command.run(parse(arguments, prog))
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command that the arguments name, and return its exit status."""
    parser = argparse.ArgumentParser(
        prog="unionjax",
        description="\n".join(f"{name:8} {summary}" for name, summary in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    parser.add_argument("command", nargs="?", choices=COMMANDS)
    parser.add_argument("options", nargs=argparse.REMAINDER, help="see unionjax COMMAND --help")
    parsed = parser.parse_args(arguments)
    if parsed.version:
        print(f"unionjax {version('unionjax')}")
        return 0
    if parsed.command is None:
        parser.error("name a command")
    return run_command(parsed.command, parsed.options, f"unionjax {parsed.command}")
