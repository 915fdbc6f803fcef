"""When a training ends."""

from collections.abc import Callable

from analysis.costs import target_metric
from scenarios.federation.ledger import Assessment
from scenarios.federation.server import Server


def reason_to_stop(
    server: Server, round_number: int, assess: Callable[[], Assessment], *, out_of_time: bool
) -> str | None:
    """The key that ends the training after this round, if any."""
    federation, settings = server.federation, server.federation.settings
    if (goal := settings.stop.validation_accuracy) is not None:
        metric = target_metric(goal, federation.majority_accuracies["validation"])
        if (score := assess().scores["validation"].overall[metric]) is not None and score >= goal:
            return "validation_accuracy"
    if out_of_time:
        return "time"
    if round_number == settings.rounds:
        return "rounds"
    return None if can_afford(server, round_number + 1) else "pairs"


def can_afford(server: Server, round_number: int, times: int = 1) -> bool:
    """Whether the budget covers the work in progress, and that round so many `times`."""
    budget, transport = server.federation.settings.stop.pairs, server.transport
    if transport.budget_is_spent():
        return False
    if budget is None:
        return True
    owed = sum(
        max(0, transport.cost(work.client, work.round).pairs - work.pairs)
        for work in server.at_work
    )
    invited = server.invite(round_number).working
    new = sum(transport.cost(client, round_number).pairs for client in invited)
    return transport.courier.pairs + owed + times * new <= budget
