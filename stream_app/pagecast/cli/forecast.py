"""`pagecast forecast`."""

from typing import TYPE_CHECKING

from pagecast.cli import findings, flags, options

if TYPE_CHECKING:
    from pagecast.settings import Settings


@flags.configured(flags.TOP, flags.SPIKE_ABOVE, *flags.INPUT, *flags.PROMETHEUS)
def forecast(
    settings: "Settings",
    logs: options.Logs = None,
    uploads: options.Uploads = None,
    traffic: options.Traffic = None,
    as_json: findings.Json = False,
) -> None:
    """Learn a history, print what comes next, and end."""
    from pagecast.agents.advice import describe
    from pagecast.briefing.chapters import Briefing
    from pagecast.briefing.learn import learn, whole_minutes
    from pagecast.cli.progress import progress

    inputs = options.inputs(logs, uploads, traffic, optional=bool(settings.prometheus.url))
    with findings.publisher("pagecast forecast", as_json, None, inputs) as publish:
        with progress("Learning") as advance:
            batches = options.history(inputs, settings, advance)
            sites, summary = learn(whole_minutes(batches) if logs else batches, settings)
        describe(summary)
        publish(Briefing(sites, summary, settings))
