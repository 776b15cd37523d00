apiVersion: nodemolt.dev/v1
kind: NodeRollout
metadata:
  name: workers
  finalizers: [nodemolt.dev/unwind]
spec:
  pool:
    azure: {id: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourceGroups/Molt-Sandbox/providers/Microsoft.Compute/virtualMachineScaleSets/Workers}
  maxSurge: 1
  maxUnavailable: 0
  paused: false
  after: []
  staleWhen: [image]
  joinTimeout: 15m
  minReady: 1s
  canary: {nodes: 1, soak: 1s}
  recoveryTimeout: 10m
  gates: []
  checks: []
  hooks: []
  failureLimit: 3
  onFailure: halt
  windows: []
  freezes: []
  controlPlane:
    etcd: {manage: true, secretName: nodemolt-etcd}
  drain:
    timeout: 1m
    onTimeout: wait
    workTimeout: 12h
    loadBalancerDelay: 0s
    loadBalancerGrace: 30s
    handover: auto
    volumeTimeout: 5m
    localVolumes: block
    unownedPods: block
    excludePods: []
status:
  phase: Blocked
  since: '2030-01-01T00:02:38Z'
  reason: BudgetAllowsNone
  message: 'PodDisruptionBudget default/web needs 3 of 3 pods, so it refuses the eviction of pod default/web-5m725. A drain did not get it lifted. Add a replica, or relax the budget. If an operator owns it, see why that does not let the pod go; the drain is tried again on 2030-01-02 at 00:02 UTC, or with: nodemolt retry workers'
  targetImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
  currentImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1
  size: 1
  upToDate: 0
  stale: 1
  spares: [workers000001]
  observedGeneration: 1
  lastCheckedTime: '2030-01-01T00:02:37Z'
  nodes:
  - {name: workers000000, phase: Blocked, since: '2030-01-01T00:02:36Z', reason: BudgetAllowsNone, message: 'PodDisruptionBudget default/web needs 3 of 3 pods, so it refuses the eviction of pod default/web-5m725. A drain did not get it lifted. Add a replica, or relax the budget. If an operator owns it, see why that does not let the pod go; the drain is tried again on 2030-01-02 at 00:02 UTC, or with: nodemolt retry workers'}
  conditions:
  - {type: UpToDate, status: 'False', reason: BudgetAllowsNone, message: 'PodDisruptionBudget default/web needs 3 of 3 pods, so it refuses the eviction of pod default/web-5m725. A drain did not get it lifted. Add a replica, or relax the budget. If an operator owns it, see why that does not let the pod go; the drain is tried again on 2030-01-02 at 00:02 UTC, or with: nodemolt retry workers', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:17Z'}
  - {type: Progressing, status: 'False', reason: BudgetAllowsNone, message: 'PodDisruptionBudget default/web needs 3 of 3 pods, so it refuses the eviction of pod default/web-5m725. A drain did not get it lifted. Add a replica, or relax the budget. If an operator owns it, see why that does not let the pod go; the drain is tried again on 2030-01-02 at 00:02 UTC, or with: nodemolt retry workers', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:02:37Z'}
  - {type: Degraded, status: 'True', reason: BudgetAllowsNone, message: 'PodDisruptionBudget default/web needs 3 of 3 pods, so it refuses the eviction of pod default/web-5m725. A drain did not get it lifted. Add a replica, or relax the budget. If an operator owns it, see why that does not let the pod go; the drain is tried again on 2030-01-02 at 00:02 UTC, or with: nodemolt retry workers', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:02:36Z'}
  - {type: Stalled, status: 'False', reason: BudgetAllowsNone, message: 'PodDisruptionBudget default/web needs 3 of 3 pods, so it refuses the eviction of pod default/web-5m725. A drain did not get it lifted. Add a replica, or relax the budget. If an operator owns it, see why that does not let the pod go; the drain is tried again on 2030-01-02 at 00:02 UTC, or with: nodemolt retry workers', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:02Z'}
  ledger:
    format: 2
    attempt: {image: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2, since: '2030-01-01T00:00:17.886867Z'}
    startedAt: '2030-01-01T00:00:17.886867Z'
    replacements:
    - old:
        is: Released
        uid: 60e493e5-3b3f-46ca-8842-7ace0976258d
        name: workers000000
        stuck:
          at: '2030-01-01T00:02:36.772921Z'
          waitedFor: VisibleBlocker
          cause: {reason: BudgetSpent, message: 'PodDisruptionBudget default/web does not allow the eviction of pod default/web-5m725 now. If this lasts, mend that workload''s unready pods or relax the budget.'}
          seconds: 60.722672
          heldBy: 7913ab5b05
    - new: {is: Usable, uid: ad0b5adf-8f0d-46aa-98a5-7ae8efcc3226, name: workers000001, providerId: 'azure:///subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers/virtualmachines/1', since: '2030-01-01T00:00:19.373336Z', boot: 6753c15b-c08b-40fa-a344-0474c55d1e15/ad0b5adf-8f0d-46aa-98a5-7ae8efcc3226/ad0b5adf-8f0d-46aa-98a5-7ae8efcc3226, hadModel: true}
    earlierImages: [/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1]
    surgeOperation: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/providers/Microsoft.Compute/locations/eastus2/operations/10132b8e-f955-4b90-9666-71054964255e?api-version=2024-11-01&c=...
