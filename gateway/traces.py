"""OpenTelemetry traces: a span for each run, with one inside for its time in the queue and for each call.

They are made from the journal once the run has ended, so a run that outlives a restart is still one trace.
"""

import hashlib
from collections.abc import Mapping
from importlib import metadata

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from actors.environment import Environment
from actors.ids import event_name, run_name
from actors.ports import Query
from actors.store import journal
from actors.store.events import decode_headers
from fairlane.worker import calls
from gateway.endings import Ending

MOST_CALLS = 200  # of one run; the last ones, since those say how it ended
MOST_ANCESTORS = 10
UNSENT_SPANS = 20_000
_NANOSECONDS = 1000


class _Ids(RandomIdGenerator):
    """A run's span has the run's id, so that a run which it started can name it before it has ended."""

    span: int | None = None
    trace = 0

    def generate_span_id(self) -> int:
        chosen, self.span = self.span, None
        return chosen or super().generate_span_id()

    def generate_trace_id(self) -> int:
        return self.trace


class Traces:
    def __init__(self, collector: str) -> None:
        self._ids = _Ids()
        named = Resource.create({"service.name": "fairlane", "service.version": metadata.version("fairlane")})
        provider = TracerProvider(
            resource=named.merge(OTELResourceDetector().detect()), id_generator=self._ids
        )
        exporter = OTLPSpanExporter(f"{collector.rstrip('/').removesuffix('/v1/traces')}/v1/traces")
        provider.add_span_processor(BatchSpanProcessor(exporter, max_queue_size=UNSENT_SPANS))
        self._tracer = provider.get_tracer("fairlane")

    def record(self, query: Query, environment: Environment, run: Ending) -> None:
        above = self._above(query, run)
        self._ids.span = run.id
        attributes = {
            "fairlane.run": run_name(run.id),
            "fairlane.event": event_name(run.event),
            "fairlane.tenant": environment.tenant.name,
            "fairlane.environment": environment.name,
            "fairlane.source": run.source,
            "fairlane.state": run.state,
        }
        span = self._tracer.start_span(
            run.script, above, trace.SpanKind.CONSUMER, attributes, start_time=run.queued_at * _NANOSECONDS
        )
        if span.is_recording():
            within = trace.set_span_in_context(span)
            self._inner("queued", within, run.queued_at, run.started_at or run.ended_at, {})
            self._calls(query, environment, run, within)
        if run.state == "failed":
            span.set_status(trace.StatusCode.ERROR, run.error)
        span.end(run.ended_at * _NANOSECONDS)

    def _above(self, query: Query, run: Ending) -> Context:
        """The run that started it, or else the sender's span. All runs of one event share a trace."""
        event, ancestor = run.event, run.parent
        for _ in range(MOST_ANCESTORS):
            if not (ancestor and (rows := query("SELECT event, parent FROM runs WHERE id = ?", (ancestor,)))):
                break
            event, ancestor = rows[0]
        event = run.event if ancestor else event  # a long chain begins anew
        stored = query("SELECT headers FROM events WHERE id = ?", (event,))
        senders = TraceContextTextMapPropagator().extract(decode_headers(stored[0][0]) if stored else {})
        theirs = trace.get_current_span(senders).get_span_context()
        self._ids.trace = theirs.trace_id or int.from_bytes(hashlib.sha256(event.to_bytes(8)).digest()[:16])
        if run.parent is None or ancestor:
            return senders
        self._ids.span = run.parent
        return trace.set_span_in_context(self._tracer.start_span("", senders))  # never ended, so never sent

    def _calls(self, query: Query, environment: Environment, run: Ending, within: Context) -> None:
        for number, request, site, failures, called_at, answered_at in query(
            "SELECT number, request, site, failures, called_at, answered_at FROM journal"
            " WHERE run = ? ORDER BY number DESC LIMIT ?",
            (run.id, MOST_CALLS),
        ):
            call = journal.request_in(environment.cover, request)
            attributes = {
                "fairlane.call": environment.masker.text(call.label()),
                "fairlane.call.number": number + 1,
                "fairlane.call.site": site,
                "fairlane.call.failed_attempts": failures,
            }
            self._inner(_name(call), within, called_at, answered_at or run.ended_at, attributes)

    def _inner(
        self, name: str, within: Context, start: int, end: int, attributes: Mapping[str, str | int]
    ) -> None:
        span = self._tracer.start_span(name, within, attributes=attributes, start_time=start * _NANOSECONDS)
        span.end(end * _NANOSECONDS)


def _name(call: calls.Request) -> str:
    """Without paths and keys, so that a collector can group by it."""
    match call:
        case calls.HttpCall():
            return f"{call.method} {call.connection}"
        case calls.DatasetCall():
            return f"dataset {call.operation}"
        case calls.StepCall() | calls.StartCall():
            return call.label()
    return call.label().partition(" ")[0]
