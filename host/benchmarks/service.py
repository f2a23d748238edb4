"""`python -m benchmarks.service stops|memory`. docs/benchmarks.md has figures."""

import numpy as np
import typer

from benchmarks.service_runs import memory_over, stop_latencies
from trundle_host.cli import terminal

app = typer.Typer(add_completion=False)

_TICK_MS = 10


@app.command()
def stops(count: int = 500, watchers: int = 20) -> None:
    """The time from a stop through the service to the motor frame, on the virtual board."""
    stops_s, lost = stop_latencies(count, watchers)
    median, p99, worst = np.percentile(stops_s, [50, 99, 100]) * 1e3
    terminal.say(
        f"{count} stops, {watchers} watchers: median {median:.1f} ms, 99th percentile {p99:.1f} ms "
        f"({p99 / _TICK_MS:.1f} ticks), worst {worst:.1f} ms; the log lost {lost} ticks."
    )


@app.command()
def memory(hours: float = 8, rate_hz: int = 100, on: str = "native") -> None:
    """The service's memory over simulated hours of missions."""
    for sample in memory_over(hours, rate_hz, on):
        terminal.say(
            f"{sample.hours:5.2f} h  {sample.missions:5} missions  "
            f"{sample.resident_mb:6.1f} MB resident  {sample.objects:,} objects"
        )


if __name__ == "__main__":
    app()
