sweep, paused:
  event: sweep
  cluster: simulated
  pool: workers
  node: null
  phase: Paused
  reason: Paused
  message: '2 stale nodes. Paused. To go on: nodemolt resume workers'
  targetImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
  size: 2
  upToDate: 0
  stale: 2
  degraded: null
  troubles: []
  held: true
  failure: null
  throttled: 0
  staleSeconds: 103
  idleSeconds: 0
  uncheckedSeconds: 60
sweep, blocked:
  event: sweep
  cluster: simulated
  pool: workers
  node: null
  phase: Blocked
  reason: BudgetAllowsNone
  message: 'PodDisruptionBudget default/web needs 3 of 3 pods, so it refuses the eviction of pod default/web-5m725. A drain did not get it lifted. Add a replica, or relax the budget. If an operator owns it, see why that does not let the pod go; the drain is tried again on 2030-01-02 at 00:02 UTC, or with: nodemolt retry workers'
  targetImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
  size: 1
  upToDate: 0
  stale: 1
  degraded: BudgetAllowsNone
  troubles:
  - BudgetAllowsNone
  held: false
  failure: null
  throttled: 0
  staleSeconds: 164
  idleSeconds: 23
  uncheckedSeconds: 2
sweep, halted:
  event: sweep
  cluster: simulated
  pool: workers
  node: null
  phase: Halted
  reason: InstanceFailed
  message: '1 replacement in a row failed: the new VM workers000002 is Failed (AllocationFailed: Allocation failed. We do not have sufficient capacity for the requested VM size.). A failed VM is kept while the pool is paused: to look at one, retry, and run `nodemolt pause workers` once the new VM is listed. Point the pool at another image, or try again: nodemolt retry workers'
  targetImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
  size: 2
  upToDate: 0
  stale: 2
  degraded: InstanceFailed
  troubles:
  - InstanceFailed
  held: false
  failure: InstanceFailed
  throttled: 0
  staleSeconds: 103
  idleSeconds: 0
  uncheckedSeconds: 18
sweep, rolled back:
  event: sweep
  cluster: simulated
  pool: workers
  node: null
  phase: UpToDate
  reason: RolledBack
  message: 'No node is stale; the pool''s image is Node-1. The cloud counts 2 VMs as behind the pool''s model. To replace them for that, add model to staleWhen. Went back from /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2: 1 replacement in a row failed: the new VM workers000002 is Failed (AllocationFailed: Allocation failed. We do not have sufficient capacity for the requested VM size.).'
  targetImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1
  size: 2
  upToDate: 2
  stale: 0
  degraded: RolledBack
  troubles:
  - RolledBack
  held: false
  failure: null
  throttled: 0
  staleSeconds: 0
  idleSeconds: 0
  uncheckedSeconds: 18
sweep, up to date:
  event: sweep
  cluster: simulated
  pool: workers
  node: null
  phase: UpToDate
  reason: UpToDate
  message: No node is stale; the pool's image is Node-2.
  targetImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
  size: 1
  upToDate: 1
  stale: 0
  degraded: null
  troubles: []
  held: false
  failure: null
  throttled: 0
  staleSeconds: 0
  idleSeconds: 0
  uncheckedSeconds: 13
transition of a pool:
  event: transition
  cluster: simulated
  pool: workers
  node: null
  phase: UpToDate
  reason: UpToDate
  message: No node is stale; the pool's image is Node-2.
  previous: Rolling
  seconds: 89
transition of a node:
  event: transition
  cluster: simulated
  pool: workers
  node: workers000000
  phase: upgradeDeleteReady
  reason: KeptAsWayBack
  message: workers000000 is empty, and is kept as the way back. The canary workers000001 has yet to end its soak.
  previous: upgradeDrainStarted
  seconds: 6
untold:
  event: untold
  cluster: simulated
  pool: workers
  to: topic
  reason: Refused
  message: The topic refused it.
sweep, no pool:
  event: sweep
  cluster: simulated
  pool: null
  node: null
  phase: Empty
  reason: NoNodeRollouts
sweep, unreadable:
  event: sweep
  cluster: simulated
  pool: null
  node: null
  phase: Unreadable
  reason: ServiceUnavailable
  message: The apiserver answered 503.
dropped message:
  event: dropped
  cluster: simulated
  pool: workers
  reason: NoSuchNodeRollout
problem:
  event: problem
  cluster: simulated
  pool: workers
  reason: ServiceUnavailable
  message: The apiserver answered 503.
dropped for the settings:
  event: dropped
  function: sweep
  reason: MissingSetting
  message: A setting is missing.
poison of pool steps:
  event: poison
  queue: pool-steps-poison
  messages: 1
poison of node steps:
  event: poison
  queue: node-steps-poison
  messages: 1
