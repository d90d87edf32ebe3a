"""Every operation at once, from many tenants."""

import time

from scripts.stress.crowd import Crowd
from scripts.stress.findings import Findings
from scripts.stress.rig import Rig, Usage

# Pools of connections and of threads fill late, up to their own bounds.
_SLACK = Usage(megabytes=64, descriptors=48, mounts=0)


def run(
    rig: Rig, clients: int, tenants: int, seconds: float, seed: int, rounds: int = 5
) -> Findings:
    findings = Findings()
    crowd = Crowd(rig, findings, clients, tenants, seed)
    at_rest = []
    for _ in range(rounds):
        with crowd.at_work():
            time.sleep(seconds / rounds)
        crowd.settle()
        for user in crowd.users:
            user.api.close()
        rig.come_to_rest(findings)
        at_rest.append(rig.usage())
    for name, values, slack in zip(Usage._fields, zip(*at_rest, strict=True), _SLACK, strict=True):
        findings.figures[f"{name} after each round"] = values
        findings.expect(values[-1] <= values[(rounds - 1) // 3] + slack, f"{name} grew: {values}")
    rig.check_log(findings)
    return findings
