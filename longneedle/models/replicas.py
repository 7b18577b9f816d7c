"""Copies of a `transformers` model as Ray actors, asked as one model."""

import logging
import math
import os
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

from longneedle.core.arguments import check_optional_count
from longneedle.core.errors import LongneedleError, brief
from longneedle.core.ray_connection import RayConnection
from longneedle.models.backend import Backend, Capabilities
from longneedle.models.base import Reply, Request
from longneedle.models.checkpoint.batches import DEFAULT_ROWS
from longneedle.models.generation import GenerationSettings
from longneedle.models.replica import Replica

log = logging.getLogger("longneedle")


@dataclass
class _Share:
    """The requests that one replica was given, and has not yet answered."""

    actor: Any
    requests: dict[str, Request]


class Replicas(Backend):
    """Copies of a `Transformers` model, as Ray actors. They fill one run folder.

    It has the identity of a single copy, so a run can go on with another number of them. Use it in
    a `with` block, or call `close`, to free the devices.

    Args:
        model: A Hub id, or a folder that every machine has.
        replicas: How many copies to run. Each takes a GPU, if there are any. The default is one for
            each GPU, or else one for each machine.
        ray_address: A Ray cluster. The default is a new Ray on this machine.
        **options: The options of `Transformers`.

    Raises:
        LongneedleError: If there are too few GPUs, or a copy cannot be loaded.
    """

    def __init__(
        self,
        model: str | os.PathLike[str],
        replicas: int | None = None,
        *,
        ray_address: str | None = None,
        **options: Any,
    ) -> None:
        check_optional_count("replicas", replicas)
        if not isinstance(model, str | os.PathLike):
            raise LongneedleError("Each replica loads its own copy. Give a Hub id or a folder.")
        self._share_size = options.get("batch_size") or DEFAULT_ROWS
        self._connection = RayConnection(ray_address)
        self._ray = self._connection.open()
        self._actors: list[Any] = []
        try:
            self._start(replicas)
            self._load(os.fspath(model), options)
        except BaseException:
            self.close()
            raise

    @property
    def identity(self) -> Mapping[str, Any]:
        return self._identity

    @property
    def generation(self) -> GenerationSettings:
        return self._generation

    @property
    def capabilities(self) -> Capabilities:
        return self._capabilities

    def check(self, request: Request) -> None:
        self._get(self._actors[0].check.remote(request))

    def close(self) -> None:
        while self._actors:
            self._ray.kill(self._actors.pop())
        self._connection.close()

    def replies(self, requests: Iterator[Request]) -> Iterator[Reply]:
        """Each reply is passed on as it is made, and not when its replica's share is done."""
        waiting: deque[Request] = deque()
        shares: dict[Any, _Share] = {}  # By the stream of a share's replies.
        while True:
            wanted = len(self._actors) * self._share_size - len(waiting)
            waiting.extend(islice(requests, max(wanted, 0)))
            self._hand_out(waiting, shares)
            if not shares:
                return
            [stream], _ = self._ray.wait(list(shares))
            try:
                reply = self._ray.get(next(stream))
            except StopIteration:
                del shares[stream]
            except self._ray.exceptions.RayActorError as error:
                share = shares.pop(stream)
                self._go_on_without(share.actor, error)
                waiting.extendleft(share.requests.values())
            except self._ray.exceptions.RayError as error:
                raise _failure(error) from None
            else:
                del shares[stream].requests[reply.id]
                yield reply

    def _hand_out(self, waiting: deque[Request], shares: dict[Any, _Share]) -> None:
        busy = [share.actor for share in shares.values()]
        # The last rows are spread over all the replicas, so that they end together.
        size = min(math.ceil(len(waiting) / len(self._actors)), self._share_size)
        for actor in self._actors:
            if waiting and actor not in busy:
                taken = [waiting.popleft() for _ in range(min(size, len(waiting)))]
                stream = actor.replies.remote(taken)
                shares[stream] = _Share(actor, {request.id: request for request in taken})

    def _go_on_without(self, actor: Any, error: Exception) -> None:
        self._actors.remove(actor)
        if not self._actors:
            raise _failure(error) from None
        log.warning(f"A replica has died, so its rows go to the {len(self._actors)} that remain.")

    def _start(self, replicas: int | None) -> None:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        ray = self._ray
        has_gpus = bool(ray.cluster_resources().get("GPU"))
        free_gpus = int(ray.available_resources().get("GPU", 0))
        machines = _working_machines(ray.nodes())
        replicas = replicas or free_gpus or len(machines)
        if has_gpus and replicas > free_gpus:
            raise LongneedleError(
                f"Each replica takes a GPU, and {free_gpus} are free. Lower `replicas=`."
            )
        # An actor that reserved CPUs could wait for ever, so `_load` shares them out instead.
        actor_class = ray.remote(num_cpus=0, num_gpus=int(has_gpus))(Replica)
        for machine in islice(cycle(machines), replicas):
            # Ray puts an actor that reserves nothing on a random machine, unless it is pinned.
            place = None if has_gpus else NodeAffinitySchedulingStrategy(machine, soft=False)
            self._actors.append(actor_class.options(scheduling_strategy=place).remote())

    def _load(self, model: str, options: Mapping[str, Any]) -> None:
        options = {**options, "name": options.get("name") or model}
        if os.path.isdir(model):  # An actor may have another working folder.
            model = os.path.abspath(model)
        cores = {node["NodeID"]: node["Resources"].get("CPU", 1) for node in self._ray.nodes()}
        machines = self._get([actor.machine.remote() for actor in self._actors])
        neighbours = Counter(machines)
        loading = []
        for actor, machine in zip(self._actors, machines, strict=True):
            threads = max(int(cores[machine]) // neighbours[machine], 1)
            loading.append(actor.load.remote(model, options, threads))
        loaded = self._get(loading)
        self._identity, self._generation, self._capabilities = loaded[0]
        if any(identity != self._identity for identity, *_ in loaded):
            raise LongneedleError(
                f"The machines load {model} with different files or types. Give them the same "
                "files, and set `model_options['dtype']`."
            )

    def _get(self, references: Any) -> Any:
        try:
            return self._ray.get(references)
        except self._ray.exceptions.RayError as error:
            raise _failure(error) from None


def _working_machines(nodes: list[dict[str, Any]]) -> list[str]:
    """A cluster's head often declares no CPU, so that it gets no work."""
    alive = [node for node in nodes if node["Alive"]]
    with_cpus = [node for node in alive if node["Resources"].get("CPU")]
    return [node["NodeID"] for node in with_cpus or alive]


def _failure(error: Exception) -> LongneedleError:
    cause = getattr(error, "cause", None) or error
    if isinstance(cause, LongneedleError):
        return cause
    return LongneedleError(
        f"A replica failed: {brief(cause)}. Every machine needs this version of longneedle, the "
        "model and the memory for it. Run the same command again; the replies so far are kept."
    )
