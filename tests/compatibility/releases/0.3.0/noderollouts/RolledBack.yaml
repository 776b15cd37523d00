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
  failureLimit: 1
  onFailure: rollback
  windows: []
  freezes: []
  controlPlane:
    etcd: {manage: true, secretName: nodemolt-etcd}
  drain:
    timeout: 6m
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
  phase: Rolling
  since: '2030-01-01T00:00:18Z'
  reason: RollingBack
  message: 'Rolling back: 1 replacement in a row failed: the new VM workers000002 is Failed (AllocationFailed: Allocation failed. We do not have sufficient capacity for the requested VM size.).'
  targetImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
  currentImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1
  size: 2
  upToDate: 0
  stale: 3
  observedGeneration: 1
  lastCheckedTime: '2030-01-01T00:01:39Z'
  nodes:
  - {name: workers000002, phase: upgradeDeleteReady, since: '2030-01-01T00:01:39Z', reason: Drained, message: 'The VM of workers000002 has no Node, and waits to be deleted.'}
  conditions:
  - {type: UpToDate, status: 'False', reason: RollingBack, message: 'Rolling back: 1 replacement in a row failed: the new VM workers000002 is Failed (AllocationFailed: Allocation failed. We do not have sufficient capacity for the requested VM size.).', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:18Z'}
  - {type: Progressing, status: 'True', reason: RollingBack, message: 'Rolling back: 1 replacement in a row failed: the new VM workers000002 is Failed (AllocationFailed: Allocation failed. We do not have sufficient capacity for the requested VM size.).', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:18Z'}
  - {type: Degraded, status: 'True', reason: InstanceFailed, message: '1 replacement in a row failed: the new VM workers000002 is Failed (AllocationFailed: Allocation failed. We do not have sufficient capacity for the requested VM size.).', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:01:39Z'}
  - {type: Stalled, status: 'False', reason: RollingBack, message: 'Rolling back: 1 replacement in a row failed: the new VM workers000002 is Failed (AllocationFailed: Allocation failed. We do not have sufficient capacity for the requested VM size.).', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:02Z'}
  ledger:
    format: 2
    attempt:
      image: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
      since: '2030-01-01T00:00:18.228411Z'
      failures: 1
      lastFailure: {reason: InstanceFailed, message: 'the new VM workers000002 is Failed (AllocationFailed: Allocation failed. We do not have sufficient capacity for the requested VM size.)'}
      halt:
        cause: {reason: InstanceFailed, message: '1 replacement in a row failed: the new VM workers000002 is Failed (AllocationFailed: Allocation failed. We do not have sufficient capacity for the requested VM size.).'}
        forSpares: true
    startedAt: '2030-01-01T00:00:18.228411Z'
    replacements:
    - old: {is: Chosen, uid: 10132b8e-f955-4b90-9666-71054964255e, name: workers000002, providerId: 'azure:///subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers/virtualmachines/2', since: '2030-01-01T00:01:39.196117Z', why: Failed}
      new: {is: Withdrawn, joiningSince: '2030-01-01T00:00:19.170013Z'}
    rollback:
      bad: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
      good: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1
      cause: {reason: InstanceFailed, message: '1 replacement in a row failed: the new VM workers000002 is Failed (AllocationFailed: Allocation failed. We do not have sufficient capacity for the requested VM size.).'}
      intent: {is: Unanswered, at: '2030-01-01T00:01:39.196117Z'}
    rejected: [/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2]
    earlierImages: [/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1]
    surgeOperation: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/providers/Microsoft.Compute/locations/eastus2/operations/d6b688a6-11de-4da5-99ad-6a70ec9c3657?api-version=2024-11-01&c=...
