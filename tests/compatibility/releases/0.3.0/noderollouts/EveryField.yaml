apiVersion: nodemolt.dev/v1
kind: NodeRollout
metadata:
  name: workers
  finalizers: [nodemolt.dev/unwind]
spec:
  pool:
    azure: {id: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourceGroups/Molt-Sandbox/providers/Microsoft.Compute/virtualMachineScaleSets/Workers}
  maxSurge: 50%
  maxUnavailable: 10%
  paused: true
  after: [control]
  staleWhen: [image, model, osImage]
  joinTimeout: 1h30m
  minReady: '0'
  canary: {nodes: 2, soak: 1.5m}
  recoveryTimeout: 90000ms
  gates:
  - {apiVersion: apps/v1, kind: ReplicaSet, namespace: default, name: web, jsonPath: '{.spec.replicas}', equals: 3}
  - {apiVersion: apps/v1, kind: ReplicaSet, namespace: default, selector: 'app in (web, db),!canary', jsonPath: '{.spec.replicas}', equals: 3}
  checks: []
  hooks: []
  failureLimit: 5
  onFailure: rollback
  windows:
  - days: [Sat, sunday]
    start: '2:00'
    duration: 6h
    timeZone: Europe/Berlin
  freezes:
  - {from: '2030-12-20T00:00:00+01:00', until: '2031-01-02T00:00:00Z', reason: holidays}
  controlPlane:
    kubernetesVersion: 1.34.3
    etcd: {manage: false, secretName: own}
  drain:
    timeout: 10m
    onTimeout: force
    workTimeout: 12h
    maxGracePeriod: 2m
    loadBalancerDelay: 15s
    loadBalancerGrace: 30s
    handover: auto
    volumeTimeout: 1m
    localVolumes: discard
    unownedPods: block
    excludePods:
    - {namespace: logs, name: shipper}
    - selector:
        matchLabels: {app: cache}
    - selector:
        matchExpressions:
        - {key: spot, operator: Exists}
status:
  phase: UpToDate
  since: '2030-01-01T00:00:02Z'
  reason: UpToDate
  message: No node is stale; the pool's image is Node-1. It is paused, so a new image would not be rolled.
  targetImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1
  currentImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1
  size: 2
  upToDate: 2
  stale: 0
  nextOpening: '2030-01-05T01:00:00Z'
  observedGeneration: 1
  lastCheckedTime: '2030-01-01T00:00:01Z'
  nodes: []
  conditions:
  - {type: UpToDate, status: 'True', reason: UpToDate, message: 'No node is stale; the pool''s image is Node-1. It is paused, so a new image would not be rolled.', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:02Z'}
  - {type: Progressing, status: 'False', reason: UpToDate, message: 'No node is stale; the pool''s image is Node-1. It is paused, so a new image would not be rolled.', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:02Z'}
  - {type: Degraded, status: 'False', reason: Healthy, message: Nothing is wrong., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:02Z'}
  - {type: Stalled, status: 'False', reason: UpToDate, message: 'No node is stale; the pool''s image is Node-1. It is paused, so a new image would not be rolled.', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:02Z'}
  ledger:
    format: 2
    attempt: {image: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1, since: '2030-01-01T00:00:02.481811Z', healthySince: '2030-01-01T00:00:02.481811Z'}
