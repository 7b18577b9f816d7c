"""A server's limits on one request, other than its window, as its refusals show them."""

from longneedle.models.base import Reply, Request
from longneedle.models.server_errors import Fault

# A server estimates a request's tokens, so one is held back only if it is clearly the larger.
_MARGIN = 1.1


class RequestLimits:
    def __init__(self) -> None:
        self._refusals: dict[str, tuple[Request, Fault]] = {}  # The smallest of each kind.

    def learn(self, request: Request, fault: Fault) -> None:
        if fault.kind in ("over_rate", "too_many_images") and not self._is_over(request, fault):
            self._refusals[fault.kind] = (request, fault)

    def refusal(self, request: Request) -> Reply | None:
        """The reply to a request that need not be sent, since the server would refuse it."""
        for _, fault in self._refusals.values():
            if self._is_over(request, fault):
                detail = f"not sent, since the server answered another row with {fault.detail}"
                return Reply(request.id, "", "failed", detail, sent=False, advice=fault.advice)
        return None

    def _is_over(self, request: Request, fault: Fault) -> bool:
        if fault.kind not in self._refusals:
            return False
        if fault.most_images:
            return len(request.pages) > fault.most_images
        refused, _ = self._refusals[fault.kind]
        is_longer = len(request.text) > _MARGIN * len(refused.text)
        return is_longer and len(request.pages) >= len(refused.pages)
