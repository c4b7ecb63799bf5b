"""The figures that the study prints. Its data and its definitions are not ours, so they are context only."""

COMPARED = ("transformer-ppo", "lstm-ppo", "greedy", "dqn")
"""The agents of its tables 1 and 2."""

STABILITY = {
    "single": (0.91, 0.86, 0.74, 0.78),
    "independent": (0.88, 0.81, 0.70, 0.73),
    "crossing": (0.85, 0.76, 0.65, 0.68),
    "multistage": (0.83, 0.73, 0.61, 0.66),
    "crossdept": (0.80, 0.70, 0.59, 0.63),
    "insertion": (0.86, 0.78, 0.68, 0.72),
    "recurring": (0.84, 0.75, 0.64, 0.69),
}
BALANCE = {100: (0.94, 0.89, 0.83, 0.85), 500: (0.91, 0.86, 0.78, 0.81), 1000: (0.88, 0.82, 0.70, 0.75)}
ROBUSTNESS = {100: (0.92, 0.85, 0.78, 0.81), 500: (0.89, 0.82, 0.71, 0.76), 1000: (0.85, 0.76, 0.63, 0.68)}

DENSITY = 1000
"""That of its table 3, and the one that we read into table 1."""
DENSITIES = (100, 300, 500, 700, 1000)
"""Those of its figure 7."""

TABLE_3_METRICS = ("response_seconds", "conflict_rate", "utilization", "stability")
TABLE_3 = {
    "transformer-ppo": (1.59, 0.09, 0.82, 0.88),
    "transformer-dqn": (2.13, 0.18, 0.68, 0.76),
    "gru-ppo": (1.89, 0.15, 0.72, 0.79),
    "graphsage-ppo": (1.72, 0.13, 0.74, 0.82),
}

FIGURES: dict[tuple[str, int, str, str], float] = {
    **{
        (scenario, DENSITY, agent, "stability"): value
        for scenario, row in STABILITY.items()
        for agent, value in zip(COMPARED, row, strict=True)
    },
    **{
        ("mixed", density, agent, metric): value
        for metric, table in (("balance", BALANCE), ("robustness", ROBUSTNESS))
        for density, row in table.items()
        for agent, value in zip(COMPARED, row, strict=True)
    },
    **{
        ("mixed", DENSITY, agent, metric): value
        for agent, row in TABLE_3.items()
        for metric, value in zip(TABLE_3_METRICS, row, strict=True)
    },
}
"""All of them, by scenario, density, agent and metric."""
