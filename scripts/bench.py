"""Times trainops beside what users run today, and prints the table of docs/benchmark.md."""

import argparse
import compileall
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
TRAINOPS = str(Path(sys.executable).with_name("trainops"))
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
FLEET_SCRIPT = Path(__file__).with_name("make_fleet.py")
SEARCH = os.pathsep.join([str(REPOSITORY / ".tools" / "bin"), os.environ.get("PATH", "")])
GIT = ("git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0")

Step = Callable[[], float]


def run(folder: Path, *command: object) -> bytes:
    done = subprocess.run([*map(str, command)], cwd=folder, capture_output=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command[:3]))} failed:\n{(done.stdout + done.stderr).decode()[-2000:]}")
    return done.stdout


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def interleaved(steps: dict[str, Step], rounds: int) -> dict[str, float]:
    """Median seconds. Every step runs once in each round, so that a busy spell falls on all alike."""
    results = [{name: step() for name, step in steps.items()} for _ in range(rounds)]
    return {name: statistics.median(result[name] for result in results) for name in steps}


def tool(name: str) -> str:
    return shutil.which(name, path=SEARCH) or sys.exit(f"needs {name}: run `make tools`")


def on_every_core(work: Callable[..., object], items: list) -> float:
    with ThreadPoolExecutor(CORES) as pool:
        return timed(lambda: list(pool.map(work, items)))


def peers(fleet: Path, scratch: Path, policies: bool) -> dict[str, Step]:
    """kustomize runs once an overlay. The checkers start once a core, each with its share of the files."""
    teams = sorted(path.name for path in (fleet / "overlays").iterdir())
    built = [scratch / f"{team}.yaml" for team in teams]
    shares = [share for core in range(CORES) if (share := built[core::CORES])]
    kustomize = tool("kustomize")

    def build(team: str) -> None:
        run(fleet, kustomize, "build", f"overlays/{team}", "-o", scratch / f"{team}.yaml")

    def checker(*command: str) -> Step:
        return lambda: on_every_core(lambda share: run(fleet, *command, *share), shares)

    steps = {"kustomize": lambda: on_every_core(build, teams)}
    if policies:
        steps["conftest"] = checker(tool("conftest"), "test", "--policy", "rego")
        if kubeconform := shutil.which("kubeconform", path=SEARCH):
            steps["kubeconform"] = checker(kubeconform, "-strict", "-ignore-missing-schemas")
    return steps


def into_empty_folder(project: Path) -> float:
    shutil.rmtree(project / "manifests", ignore_errors=True)
    return timed(lambda: run(project, TRAINOPS, "generate"))


def peak_megabytes(project: Path) -> float:
    """Of `generate` in one process."""
    shutil.rmtree(project / "manifests", ignore_errors=True)
    process = subprocess.Popen([TRAINOPS, "generate", "--jobs", "1"], cwd=project, stdout=subprocess.DEVNULL)
    _, _, usage = os.wait4(process.pid, 0)
    kilobytes = usage.ru_maxrss / 1024 if sys.platform == "darwin" else usage.ru_maxrss
    return kilobytes / 1024


def make_fleet(folder: Path, teams: int, *flags: str) -> Path:
    run(folder.parent, sys.executable, FLEET_SCRIPT, folder, "--teams", teams, *flags)
    return folder


@contextmanager
def changed(fleet: Path, path: str, old: str, new: str) -> Iterator[None]:
    """A pull request: the edit, and what it generates."""
    source = fleet / path
    text = source.read_text()
    source.write_text(text.replace(old, new))
    run(fleet, TRAINOPS, "generate")
    yield
    source.write_text(text)
    run(fleet, TRAINOPS, "generate")


def measure_fleet(fleet: Path, scratch: Path, rounds: int, policies: bool) -> dict[str, float]:
    run(fleet, TRAINOPS, "generate")
    for command in (("init", "--quiet"), ("add", "--all"), ("commit", "--quiet", "--message=fleet")):
        run(fleet, *GIT, *command)

    def against_base(*command: str) -> Step:
        return lambda: timed(lambda: run(fleet, TRAINOPS, *command, "--base", "HEAD"))

    steps = peers(fleet, scratch, policies) | {
        "generate": lambda: into_empty_folder(fleet),
        "check one": against_base("generate", "--check"),
        "diff one": against_base("diff"),
    }
    with changed(fleet, "overlays/team-0000/job-0.yaml", "name: job-0", "name: job-9"):
        figures = interleaved(steps, rounds)
    return figures | {"memory": peak_megabytes(fleet)}


def one_large_overlay(folder: Path, jobs: int) -> Step:
    path = make_fleet(folder, 1, "--full") / "overlays/team-0000/job-0.yaml"
    text = path.read_text()
    path.write_text("---\n".join(text.replace("name: job-0", f"name: run-{number}") for number in range(jobs)))
    return lambda: into_empty_folder(folder)


def print_fleets(results: dict[int, dict[str, float]]) -> None:
    first = next(iter(results.values()))
    others = [name for name in ("kustomize", "conftest", "kubeconform") if name in first]

    def row(title: str, cell: Callable[[dict[str, float]], str]) -> None:
        print(f"| {title} | {' | '.join(map(cell, results.values()))} |")

    def against_generate(name: str) -> Callable[[dict[str, float]], str]:
        return lambda figures: f"{figures[name]:.2f} s ({figures[name] / figures['generate']:.2f}x)"

    print(f"| Teams | {' | '.join(f'{teams:,}' for teams in results)} |\n|{' --- |' * (len(results) + 1)}")
    for name in (*others, "generate"):
        row(f"`{name}`", lambda figures, name=name: f"{figures[name]:.2f} s")
    row("Faster than kustomize alone", lambda figures: f"{figures['kustomize'] / figures['generate']:.1f}x")
    row(
        "**Faster than the peers**",
        lambda figures: f"**{sum(figures[name] for name in others) / figures['generate']:.1f}x**",
    )
    row("`generate --check --base`, one team changed", against_generate("check one"))
    row("`diff --base`, one team changed", against_generate("diff one"))
    row("Peak memory of `generate`, in one process", lambda figures: f"{figures['memory']:.0f} MB")


def print_small_and_large(scratch: Path, rounds: int) -> None:
    sizes = {str(jobs): one_large_overlay(scratch / f"jobs-{jobs}", jobs) for jobs in (500, 5000)}
    small, large = interleaved(sizes, rounds).values()
    print(f"\nOne overlay: 500 TrainJobs {small:.2f} s, 5,000 {large:.2f} s ({large / small:.1f}x).")
    files = ("runtimes/torch/runtime.yaml", "overlays/vision/resnet.yaml")
    steps = {
        "python": lambda: timed(lambda: run(REPOSITORY, sys.executable, "-c", "pass")),
        "validate": lambda: timed(lambda: run(REPOSITORY, TRAINOPS, "validate", *files)),
    }
    bare, validate = interleaved(steps, 10 * rounds).values()
    print(f"`validate` of one runtime and job: {validate * 1000:.0f} ms;", end=" ")
    print(f"`python -c pass`: {bare * 1000:.0f} ms ({validate / bare:.1f}x).")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--teams", type=int, nargs="+", default=[10, 100, 1000])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-policies", action="store_true", help="compare with kustomize alone")
    parser.add_argument("--plain", action="store_true", help="a fleet without node pools, Kueue or opt-in rules")
    arguments = parser.parse_args()
    policies = not arguments.no_policies
    flags = [] if arguments.plain else ["--full"]
    if not policies:
        flags.append("--no-policies")
    compileall.compile_dir(REPOSITORY / "generator", quiet=1)  # as pip does when it installs
    print(f"{platform.system()} {platform.machine()}, {CORES} cores, Python {platform.python_version()}\n")
    with tempfile.TemporaryDirectory() as name:
        scratch, results = Path(name), {}
        for teams in arguments.teams:
            print(f"measuring {teams} teams", file=sys.stderr)
            fleet = make_fleet(scratch / f"fleet-{teams}", teams, *flags)
            results[teams] = measure_fleet(fleet, scratch, arguments.rounds, policies)
        print_fleets(results)
        print_small_and_large(scratch, arguments.rounds)


if __name__ == "__main__":
    main()
