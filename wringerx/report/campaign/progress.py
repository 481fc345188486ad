"""The line that shows how far a campaign has come."""

from wringerx.campaign.progress import Progress
from wringerx.report.campaign.wording import duration
from wringerx.report.terminal import one_line
from wringerx.spelling import counted


def progress_line(progress: Progress) -> str:
    parts = [f"{progress.done:,} of {counted(progress.total, progress.unit)}"]
    if progress.threads is not None and progress.unit == "chunk":
        parts.append(
            f"on {counted(progress.threads, 'thread')}"
            if progress.threads
            else "waiting for workers"
        )
    parts.append(f"{progress.seconds:.0f} s")
    if progress.threads and progress.before < progress.done < progress.total:
        pace = progress.seconds / (progress.done - progress.before)
        parts.append(f"about {duration(pace * (progress.total - progress.done))} left")
    return f"{one_line(progress.task)}: {'; '.join(parts)}"
