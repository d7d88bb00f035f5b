"""What proved each rule, for the last column of docs/rules.md."""

ESTIMATE = "Sweep. From PTX alone, an estimate"
PROOFS = {
    "empty-launch": "Sweep",
    "grid-too-large": "Sweep",
    "block-too-large": "Sweep",
    "launch-bounds": "Sweep",
    "registers": ESTIMATE,
    "shared-memory-limit": ESTIMATE,
    "shared-memory-opt-in": ESTIMATE,
    "shared-memory-truncated": "Reported",
    "cooperative-unsupported": "Profiles",
    "cooperative-too-large": "Sweep, with clusters, graph nodes and green contexts",
    "cluster-unsupported": "Profiles",
    "cluster-shape": "Sweep",
    "cluster-too-large": "Sweep",
    "parameters-too-large": "Profiles",
    "parameter-size": "Calls, on both sides of the size",
    "cooperative-required": "Effect: the kernel traps",
    "blocks-not-resident": "Effect: waits time out with one block over the limit, and not at it",
    "dependent-launch": "Effect: stale reads",
    "index-overflow": "Effect: a fault with one block over the limit, and not at it",
    "alloc-too-large": "Calls",
    "alloc-failed": "Profiles",
    "alloc-negative": "Calls",
    "memory-peak": "Profiles",
    "managed-memory": "Profiles",
    "kernel-memory": ESTIMATE,
    "stack-unbounded": "Effect: a fault that a higher limit cures",
    "texture-limit": "Sweep. Before compute capability 6.0, the programming guide",
    "tensor-map": "Sweep. For the forms that need compute capability 10.0, `cuda.h`",
    "peer-access": "Profiles",
    "pool-unsupported": "Profiles",
    "no-kernel-image": "Calls",
    "ptx-too-new": "Profiles",
    "driver-too-old": "Profiles",
    "init-failed": "Calls",
    "feature-unsupported": "ptxas",
    "type-unsupported": "Profiles",
    "stub-kernel": "Effect: the kernel traps. For a stub that only returns, profiles",
    "atomic-unsupported": "ptxas",
    "atomic-host-memory": "Reported. For a link that has only some atomics, profiles",
    "atomic-local-memory": "Reported. Where nvcc left a trap, effect",
    "atomic-cas-nan": "Reported",
    "kernel-fault": "Calls, after kernels that used an illegal address",
    "kernel-hang": "A kernel that outlasts the timeout on a real GPU",
    "capture-invalid": "Calls",
    "partial-warp": "Advice",
    "low-occupancy": "Advice. The arithmetic agrees with `cuda_occupancy.h`",
    "idle-multiprocessors": "Advice",
    "grid-headroom": "Advice",
    "slow-fp64": "Advice",
    "slow-type": "Advice",
    "ptx-jit": "Advice",
    "atomic-scope": "Advice",
    "unexplained-failure": "Calls",
    "uncomputed-result": "Dry runs, which are all that it describes",
    "unchecked": "It claims nothing",
}

EVIDENCE = """
## What proved each rule

The only real GPUs were an H100 and an H200, one at a time, with driver 580. The `h100` and `h200`
profiles were measured on them. The other profiles come from public device dumps and manuals, and
their memory sizes vary a little with the driver. Machines with several GPUs were tested only as dry runs.

| Proof | Means |
|---|---|
| Sweep | The rule agrees with a real H100 or H200 driver on over 100,000 recorded calls, with at least 100 accepted and 100 refused for it (`tests/process/test_verdicts.py`) |
| Estimate | The numbers of PTX agree with ptxas and cuobjdump on the whole module. They are [estimates](ptx.md#how-exact-the-numbers-are) of what a driver's own compiler gives |
| Calls | A real driver refused the calls of a few tests |
| Effect | A real driver accepts the launch, and a test shows the harm on that GPU (`tests/process/test_code_needs.py`) |
| Reported | The rule is reported on a real GPU, whose driver accepts the launch. The tests do not show the wrong result or the hang |
| ptxas | The table of instructions agrees with ptxas |
| Profiles | Tested only against profiles. Error codes under `--simulate` and in a dry run follow CUDA's documentation |
| Advice | The rule describes launches that work, so no driver can confirm it |
"""  # noqa: E501
