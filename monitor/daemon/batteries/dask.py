"""A Dask cluster in place of the local workers."""

import logging
import math
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

from monitor.config.secrets import hide_secrets
from monitor.daemon.batteries.workers import Workers

RETRY_AFTER = 60
"""Seconds. An attempt to connect holds up the assessment that makes it."""

_log = logging.getLogger(__name__)


class DaskCluster:
    """Lends the cluster, or the local workers while the cluster is unreachable or empty."""

    def __init__(self, address: str, local: Workers) -> None:
        self._address = address
        self._local = local
        self._client: Any = None
        self._next_attempt = -math.inf

    @contextmanager
    def lease(self) -> Iterator[Executor]:
        if time.monotonic() >= self._next_attempt and (problem := self._connect()):
            self._next_attempt = time.monotonic() + RETRY_AFTER
            facts = {"scheduler": hide_secrets(self._address), "problem": hide_secrets(problem)}
            _log.warning("The Dask cluster cannot be used: assessing locally", extra=facts)
        if time.monotonic() < self._next_attempt:
            with self._local.lease() as executor:
                yield executor
        else:
            executor = self._client.get_executor(pure=False)
            try:
                yield executor
            finally:
                executor.shutdown(wait=False)

    def _connect(self) -> str | None:
        """What is wrong with the cluster, if anything."""
        import distributed

        connect: Any = distributed.Client
        try:
            if self._client is None:
                self._client = connect(self._address, timeout=5, set_as_default=False)
            workers = self._client.nthreads(callback_timeout=5)
        except Exception as error:  # Dask has no one type for a lost scheduler
            self._disconnect()
            return str(error) or type(error).__name__
        return None if workers else "it has no workers"

    def _disconnect(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close(timeout=2)

    def close(self) -> None:
        self._local.close()
        self._disconnect()
