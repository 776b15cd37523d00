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
  onFailure: halt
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
  phase: Halted
  since: '2030-01-01T00:01:41Z'
  reason: InstanceFailed
  message: '1 replacement in a row failed: the new VM workers000002 is Failed (AllocationFailed: Allocation failed. We do not have sufficient capacity for the requested VM size.). A failed VM is kept while the pool is paused: to look at one, retry, and run `nodemolt pause workers` once the new VM is listed. Point the pool at another image, or try again: nodemolt retry workers'
  targetImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
  currentImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1
  size: 2
  upToDate: 0
  stale: 2
  observedGeneration: 1
  lastCheckedTime: '2030-01-01T00:01:40Z'
  nodes: []
  conditions:
  - {type: UpToDate, status: 'False', reason: InstanceFailed, message: '1 replacement in a row failed: the new VM workers000002 is Failed (AllocationFailed: Allocation failed. We do not have sufficient capacity for the requested VM size.). A failed VM is kept while the pool is paused: to look at one, retry, and run `nodemolt pause workers` once the new VM is listed. Point the pool at another image, or try again: nodemolt retry workers', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:18Z'}
  - {type: Progressing, status: 'False', reason: InstanceFailed, message: '1 replacement in a row failed: the new VM workers000002 is Failed (AllocationFailed: Allocation failed. We do not have sufficient capacity for the requested VM size.). A failed VM is kept while the pool is paused: to look at one, retry, and run `nodemolt pause workers` once the new VM is listed. Point the pool at another image, or try again: nodemolt retry workers', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:01:41Z'}
  - {type: Degraded, status: 'True', reason: InstanceFailed, message: '1 replacement in a row failed: the new VM workers000002 is Failed (AllocationFailed: Allocation failed. We do not have sufficient capacity for the requested VM size.). A failed VM is kept while the pool is paused: to look at one, retry, and run `nodemolt pause workers` once the new VM is listed. Point the pool at another image, or try again: nodemolt retry workers', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:01:39Z'}
  - {type: Stalled, status: 'True', reason: InstanceFailed, message: '1 replacement in a row failed: the new VM workers000002 is Failed (AllocationFailed: Allocation failed. We do not have sufficient capacity for the requested VM size.). A failed VM is kept while the pool is paused: to look at one, retry, and run `nodemolt pause workers` once the new VM is listed. Point the pool at another image, or try again: nodemolt retry workers', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:01:41Z'}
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
    earlierImages: [/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1]
    quickestDelete: 1.2
