"""Jobs that Harbor runs with a scripted agent and verifier, each with the mean that it reports."""

import asyncio
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harbor.agents.base import BaseAgent
from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.job import Job
from harbor.models.job.config import JobConfig
from harbor.models.verifier.result import VerifierResult
from harbor.verifier.base import BaseVerifier

TASKS = 12
SECONDS = 0.3
dice = random.Random(1)


class ApiRateLimitError(Exception):
    """Harbor goes by the name of an error, and takes this one to void the reward."""


class NoSandbox(BaseEnvironment):  # type: ignore[misc]
    """The scripted agent runs no commands."""

    @staticmethod
    def type() -> str:
        return "none"

    def _validate_definition(self) -> None:
        pass

    async def exec(self, *arguments: Any, **options: Any) -> ExecResult:
        return ExecResult(stdout="", stderr="", return_code=0)

    async def nothing(self, *arguments: Any, **options: Any) -> None:
        pass

    start = stop = upload_file = upload_dir = download_file = download_dir = nothing


class Scripted(BaseAgent):  # type: ignore[misc]
    """Its model's name says what goes wrong in a third of the trials."""

    @staticmethod
    def name() -> str:
        return "scripted"

    def version(self) -> str:
        return "1"

    async def setup(self, environment: BaseEnvironment) -> None:
        pass

    async def run(self, instruction: str, environment: BaseEnvironment, context: Any) -> None:
        said = [("user", instruction), ("agent", f"I tried {dice.random()}.")]
        steps = [
            {"step_id": number, "source": source, "message": text}
            for number, (source, text) in enumerate(said, 1)
        ]
        agent = {"name": self.name(), "version": self.version()}
        trajectory = {"schema_version": "ATIF-v1.8", "agent": agent, "steps": steps}
        (self.logs_dir / "trajectory.json").write_text(json.dumps(trajectory))
        match self.model_name if dice.random() < 1 / 3 else None:
            case "time-outs":
                await asyncio.sleep(10 * SECONDS)
            case "rate-limits":
                raise ApiRateLimitError("429 from the provider")
            case "crashes":
                raise RuntimeError("the agent has a bug")


class Coin(BaseVerifier):  # type: ignore[misc]
    async def verify(self) -> VerifierResult:
        return VerifierResult(rewards={"reward": float(dice.random() < 0.6)})


def write_task(folder: Path) -> Path:
    for name, text in {
        "instruction.md": f"Solve {folder.name}.",
        "task.toml": f"[agent]\ntimeout_sec = {SECONDS}\n",
        "environment/Dockerfile": "FROM scratch\n",
        "tests/test.sh": "true\n",
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


async def run(config: JobConfig) -> float:
    result = await (await Job.create(config)).run()
    [stats] = result.stats.evals.values()
    return float(stats.metrics[0]["mean"])


def evals(root: Path) -> Iterator[tuple[str, Path, float]]:
    """Each job's name, its folder and its mean reward."""
    tasks = [{"path": write_task(root / "tasks" / f"task-{index}")} for index in range(TASKS)]
    for trouble in ("nothing", "time-outs", "rate-limits", "crashes"):
        for attempts in (1, 3):
            name = f"{trouble}-{attempts}"
            config = JobConfig(
                job_name=name,
                jobs_dir=root,
                n_attempts=attempts,
                n_concurrent_trials=1,
                quiet=True,
                tasks=tasks,
                agents=[{"import_path": f"{__name__}:Scripted", "model_name": trouble}],
                environment={"import_path": f"{__name__}:NoSandbox"},
                verifier={"import_path": f"{__name__}:Coin"},
            )
            yield name, root / name, asyncio.run(run(config))
