"""A batch from start to end: what is left to do, its progress, and the report."""

from __future__ import annotations

import json
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tqdm import tqdm

from inktween.batch.executors import run_locally, run_on_cluster
from inktween.batch.journal import Journal
from inktween.batch.tasks import Outcome, Task
from inktween.files import replacing

REPORT_VERSION = 1


class Batch:
    """Tasks and their outcomes so far. With a journal, finished files are not filled again."""

    def __init__(self, tasks: Sequence[Task], journal: Journal | None) -> None:
        self._tasks, self._journal = tasks, journal
        self._outcomes = {task.source: Outcome("not run") for task in tasks}

    @property
    def failures(self) -> int:
        return sum(outcome.status == "failed" for outcome in self._outcomes.values())

    def run(self, jobs: int, scheduler: str | None, *, force: bool) -> None:
        waiting = []
        for task in self._tasks:
            if self._journal and (outcome := self._journal.settled(task, force=force)):
                self._conclude(task, outcome)
            else:
                waiting.append(task)
        if not waiting:
            return
        shares: dict[str, float] = dict.fromkeys((task.source for task in waiting), 0)
        layout = "{l_bar}{bar}| {elapsed}<{remaining}"
        with tqdm(total=len(waiting), bar_format=layout, disable=None, leave=False) as bar:

            def progress(task: Task, done: int, total: int) -> None:
                shares[task.source] = done / max(total, 1)
                bar.set_description(f"{Path(task.source).name} {done}/{total}", refresh=False)
                bar.update(sum(shares.values()) - bar.n)

            results = (
                run_on_cluster(waiting, scheduler, _warn)
                if scheduler
                else run_locally(waiting, jobs, progress)
            )
            with closing(results):
                for task, outcome in results:
                    if self._journal and outcome.status == "done":
                        self._journal.add(task, outcome)
                    progress(task, 1, 1)
                    self._conclude(task, outcome)
        if self.failures and len(self._tasks) > 1:
            _warn(f"{self.failures} of {len(self._tasks)} files failed")

    def write_report(self, path: Path) -> None:
        files = [
            {"input": task.source, "output": task.target, **asdict(self._outcomes[task.source])}
            for task in self._tasks
        ]
        report = {"format": "inktween-report", "version": REPORT_VERSION, "files": files}
        with replacing(path) as draft:
            draft.write_text(json.dumps(report, indent=1) + "\n")

    def _conclude(self, task: Task, outcome: Outcome) -> None:
        self._outcomes[task.source] = outcome
        if outcome.status == "failed":
            _warn(outcome.error)
        elif outcome.status == "up to date":
            tqdm.write(f"{task.target}: up to date")
        else:
            for warning in dict.fromkeys(note for gap in outcome.gaps for note in gap["warnings"]):
                _warn(f"{task.source}: {warning}")
            tqdm.write(_summary(task, outcome))
        sys.stdout.flush()


def _warn(message: str) -> None:
    tqdm.write(f"inktween: {message}", sys.stderr)


def _summary(task: Task, outcome: Outcome) -> str:
    filled = [gap for gap in outcome.gaps if gap["status"] != "skipped"]
    reasons = Counter(gap["reason"] for gap in outcome.gaps if gap["status"] == "skipped")
    line = f"{task.target}: filled" if task.target else f"{task.source}: would fill"
    line += f" {len(filled)} gap{'s' * (len(filled) != 1)}"
    if reasons and not filled:
        line += "; skipped: " + ", ".join(
            f"{why} ({count})" for why, count in reasons.most_common()
        )
    between_keys = [gap for gap in outcome.gaps if None not in (gap["first"], gap["last"])]
    return "\n".join([line, *map(_plan_line, () if task.target else between_keys)])


def _plan_line(gap: dict[str, Any]) -> str:
    plan = f"skipped: {gap['reason']}" if gap["reason"] else f"{len(gap['frames'])} to draw"
    return f"  {gap['object']}: {', '.join(gap['layers'])}: {gap['first']} to {gap['last']}: {plan}"
