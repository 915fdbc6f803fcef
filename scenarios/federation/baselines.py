"""The transport of `mode: local` and `mode: centralised`, in which nothing travels."""

from collections.abc import Iterable, Iterator, Sequence

from learning.federation.aggregation import Aggregate, ServerState
from learning.federation.encoding import Cost
from scenarios.federation.assignments import Assignment
from scenarios.federation.courier import Waiting
from scenarios.federation.federation import Client
from scenarios.federation.forecast import Forecast, forecast_rounds
from scenarios.federation.transport import Combination, Download, Transport, Way
from scenarios.routes import Route

_MODES = {
    "centralised": "the server trains on every client's samples",
    "local": "each client trains alone, and the test metrics are means over their models",
}


class TrainingAlone(Transport):
    """Each client goes on from its own last model. A centralised run has one client."""

    routes = ()

    def cost(self, client: Client, round_number: int) -> Cost:
        return Cost(pairs=0, classical_bits=0)

    def forecast(self) -> Forecast:
        routes = [Route(name=each.name, classical_delay_s=0.0) for each in self.federation.clients]
        return forecast_rounds(self.federation, routes, self.cost)

    def ways(self) -> Iterable[Way]:
        return ()

    def notes(self) -> Iterator[str]:
        mode = self.federation.settings.mode
        yield (
            f"With mode: {mode}, {_MODES[mode]}. Nothing is sent, so the encodings, qos, "
            "aggregator, schedule and sampling play no part."
        )

    def download(self, work: Assignment) -> Waiting[Download]:
        yield from ()
        return Download(parameters=work.memory.model)

    def upload(self, work: Assignment) -> Waiting[None]:
        yield from ()
        work.memory = work.memory._replace(model=work.outgoing.parameters)

    def combine(
        self,
        state: ServerState,
        ended: Sequence[Assignment],
        at_work: Sequence[Assignment],
        round_number: int,
    ) -> Waiting[Combination]:
        yield from ()
        if not self.federation.own_models:
            state = ServerState(parameters=ended[0].memory.model)
        return Combination(aggregate=Aggregate(state=state))
