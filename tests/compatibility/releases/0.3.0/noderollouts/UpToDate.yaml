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
    timeout: 6m
    onTimeout: wait
    workTimeout: 12h
    loadBalancerDelay: 5s
    loadBalancerGrace: 30s
    handover: auto
    volumeTimeout: 5m
    localVolumes: block
    unownedPods: block
    excludePods: []
status:
  phase: UpToDate
  since: '2030-01-01T00:03:18Z'
  reason: UpToDate
  message: No node is stale; the pool's image is Node-2.
  targetImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
  currentImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
  size: 2
  upToDate: 2
  stale: 0
  observedGeneration: 1
  lastCheckedTime: '2030-01-01T00:03:19Z'
  nodes: []
  conditions:
  - {type: UpToDate, status: 'True', reason: UpToDate, message: No node is stale; the pool's image is Node-2., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:03:18Z'}
  - {type: Progressing, status: 'False', reason: UpToDate, message: No node is stale; the pool's image is Node-2., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:03:18Z'}
  - {type: Degraded, status: 'False', reason: Healthy, message: Nothing is wrong., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:02Z'}
  - {type: Stalled, status: 'False', reason: UpToDate, message: No node is stale; the pool's image is Node-2., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:02Z'}
  ledger:
    format: 2
    attempt: {image: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2, since: '2030-01-01T00:00:18.228411Z', healthySince: '2030-01-01T00:03:17.953502Z'}
    earlierImages: [/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1]
