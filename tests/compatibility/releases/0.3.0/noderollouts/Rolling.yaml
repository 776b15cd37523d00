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
  reason: PodsStopping
  message: Waiting for default/web-dtw9d to stop.
  targetImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
  currentImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1
  size: 2
  upToDate: 0
  stale: 2
  spares: [workers000002]
  observedGeneration: 1
  lastCheckedTime: '2030-01-01T00:01:35Z'
  nodes:
  - {name: workers000000, phase: upgradeDrainStarted, since: '2030-01-01T00:01:36Z', reason: PodsStopping, message: Waiting for default/web-dtw9d to stop.}
  conditions:
  - {type: UpToDate, status: 'False', reason: PodsStopping, message: Waiting for default/web-dtw9d to stop., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:18Z'}
  - {type: Progressing, status: 'True', reason: PodsStopping, message: Waiting for default/web-dtw9d to stop., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:18Z'}
  - {type: Degraded, status: 'False', reason: Healthy, message: Nothing is wrong., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:02Z'}
  - {type: Stalled, status: 'False', reason: PodsStopping, message: Waiting for default/web-dtw9d to stop., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:02Z'}
  ledger:
    format: 2
    attempt: {image: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2, since: '2030-01-01T00:00:18.228411Z'}
    startedAt: '2030-01-01T00:00:18.228411Z'
    replacements:
    - old: {is: Draining, uid: 60e493e5-3b3f-46ca-8842-7ace0976258d, name: workers000000, providerId: 'azure:///subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers/virtualmachines/0', since: '2030-01-01T00:01:35.900879Z', boot: fda3f85c-8c74-47b6-8e09-661a9d619dc5/60e493e5-3b3f-46ca-8842-7ace0976258d/60e493e5-3b3f-46ca-8842-7ace0976258d, why: Stale, cordonSeen: '2030-01-01T00:01:36.232867Z'}
      new: {is: Usable, uid: 10132b8e-f955-4b90-9666-71054964255e, name: workers000002, providerId: 'azure:///subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers/virtualmachines/2', since: '2030-01-01T00:00:19.170013Z', boot: 8cce6bb9-17d4-400f-908b-e261cae29aae/10132b8e-f955-4b90-9666-71054964255e/10132b8e-f955-4b90-9666-71054964255e, hadModel: true}
      proof:
        is: Evicting
        since: '2030-01-01T00:01:36.535059Z'
        workloads:
        - {namespace: default, apiVersion: apps/v1, name: web, ready: 3, newest: '2030-01-01T00:00:01Z'}
        canary: true
        newNode: workers000002
    earlierImages: [/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1]
    surgeOperation: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/providers/Microsoft.Compute/locations/eastus2/operations/d6b688a6-11de-4da5-99ad-6a70ec9c3657?api-version=2024-11-01&c=...
