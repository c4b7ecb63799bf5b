"""`unionjax eval`: compare agents on the same episodes."""

from unionjax.cli.eval.options import Options

__all__ = ["Options", "run"]


def run(options: Options) -> int:
    """Run the comparison, the suite or the study's experiments."""
    options.check()
    from unionjax.cli import device

    device.prepare(waits=True)
    if options.paper:
        from unionjax.cli.eval.paper import run_paper

        run_paper(options)
    else:
        from unionjax.cli.eval.comparison import run_cases, run_suite

        (run_suite if options.suite else run_cases)(options)
    return 0
