"""Times trainops beside what users run today, and prints the table of docs/benchmark.md."""

import argparse
import os
import platform
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
TRAINOPS = str(Path(sys.executable).with_name("trainops"))
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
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
    """Of all the run's processes together, with shared pages counted once. Without /proc, of the largest."""
    shutil.rmtree(project / "manifests", ignore_errors=True)
    peak = 0
    with subprocess.Popen([TRAINOPS, "generate"], cwd=project, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            try:
                workers = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
                tables = [Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in (process.pid, *workers)]
                peak = max(peak, sum(int(table.split("Pss:")[1].split()[0]) for table in tables))
            except (OSError, IndexError):
                pass
            time.sleep(0.005)
    largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return (peak or largest) / 1024


def make_fleet(script: Path, folder: Path, teams: int, policies: bool = True) -> Path:
    run(folder.parent, sys.executable, script, folder, "--teams", teams, *([] if policies else ["--no-policies"]))
    return folder


def measure_fleet(fleet: Path, scratch: Path, rounds: int, policies: bool) -> dict[str, float]:
    run(fleet, TRAINOPS, "generate")
    for command in (("init", "--quiet"), ("add", "--all"), ("commit", "--quiet", "--message=fleet")):
        run(fleet, *GIT, *command)
    # One team's change, and then a change to a runtime that every team derives from.
    own, shared = fleet / "overlays/team-0000/job-0.yaml", fleet / "runtimes/torch-gpu.yaml"

    def diff(path: Path, old: str, new: str) -> float:
        text = path.read_text()
        path.write_text(text.replace(old, new))
        seconds = timed(lambda: run(fleet, TRAINOPS, "diff", "--base", "HEAD"))
        path.write_text(text)
        return seconds

    steps = peers(fleet, scratch, policies) | {
        "generate": lambda: into_empty_folder(fleet),
        "check": lambda: timed(lambda: run(fleet, TRAINOPS, "generate", "--check")),
        "diff one": lambda: diff(own, "name: job-0", "name: job-9"),
        "diff all": lambda: diff(shared, "WARN", "INFO"),
    }
    return interleaved(steps, rounds) | {"memory": peak_megabytes(fleet)}


def one_large_overlay(script: Path, folder: Path, jobs: int) -> Step:
    path = make_fleet(script, folder, 1) / "overlays/team-0000/job-0.yaml"
    text = path.read_text()
    path.write_text("---\n".join(text.replace("name: job-0", f"name: run-{number}") for number in range(jobs)))
    return lambda: into_empty_folder(folder)


def print_fleets(results: dict[int, dict[str, float]]) -> None:
    first = next(iter(results.values()))
    others = [name for name in ("kustomize", "conftest", "kubeconform") if name in first]

    def row(title: str, cell: Callable[[dict[str, float]], str]) -> None:
        print(f"| {title} | {' | '.join(map(cell, results.values()))} |")

    def against_generate(name: str) -> Callable[[dict[str, float]], str]:
        return lambda each: f"{each[name]:.2f} s ({each[name] / each['generate']:.2f}x)"

    print(f"| Teams | {' | '.join(f'{teams:,}' for teams in results)} |\n|{' --- |' * (len(results) + 1)}")
    for name in (*others, "generate"):
        row(f"`{name}`", lambda each, name=name: f"{each[name]:.2f} s")
    row("Faster than kustomize alone", lambda each: f"{each['kustomize'] / each['generate']:.1f}x")
    row("**Faster than the peers**", lambda each: f"**{sum(each[name] for name in others) / each['generate']:.1f}x**")
    row("`generate --check`", against_generate("check"))
    row("`diff --base`, one team's job changed", against_generate("diff one"))
    row("`diff --base`, every team's runtime changed", against_generate("diff all"))
    row("Peak memory of `generate`", lambda each: f"{each['memory']:.0f} MB")


def print_small_and_large(script: Path, scratch: Path, rounds: int) -> None:
    sizes = {str(jobs): one_large_overlay(script, scratch / f"jobs-{jobs}", jobs) for jobs in (500, 5000)}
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
    parser.add_argument("--fleet-script", type=Path, default=REPOSITORY.parent / "shared/tools/make_fleet.py")
    arguments = parser.parse_args()
    script, policies = arguments.fleet_script.resolve(), not arguments.no_policies
    if not script.exists():
        sys.exit(f"needs the script that makes the fleet: {script} is missing; name it with --fleet-script")
    print(f"{platform.system()} {platform.machine()}, {CORES} cores, Python {platform.python_version()}\n")
    with tempfile.TemporaryDirectory() as name:
        scratch, results = Path(name), {}
        for teams in arguments.teams:
            print(f"measuring {teams} teams", file=sys.stderr)
            fleet = make_fleet(script, scratch / f"fleet-{teams}", teams, policies)
            results[teams] = measure_fleet(fleet, scratch, arguments.rounds, policies)
        print_fleets(results)
        print_small_and_large(script, scratch, arguments.rounds)


if __name__ == "__main__":
    main()
