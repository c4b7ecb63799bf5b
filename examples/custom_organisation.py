"""Generate episodes for a small office, where a moved booking costs more than usual."""

from unionjax import evaluate
from unionjax.env import Organisation, Weights, make_params

OFFICE = Organisation(seats=(12, 30, 60), hall=False, departments=2, department_size=3, weeks=2)


def main(density: int = 150, episodes: int = 10) -> None:
    params = make_params("crossing", density, organisation=OFFICE, load=0.9, weights=Weights(move=1.0))
    for agent in ("greedy", "best-fit"):
        result = evaluate(agent, params, episodes=episodes, timed=False, robustness=False)
        print(f"{agent}: loss {result['loss'].mean:.3f}, utilisation {result['utilization'].mean:.3f}")


if __name__ == "__main__":
    main()
