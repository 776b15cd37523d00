time: '2030-01-01T00:01:38.272982Z'
cloud: azure
pool: {name: Workers, size: 2, image: Node-2}
etag: 4
operations: {}
vms:
- vmId: 60e493e5-3b3f-46ca-8842-7ace0976258d
  place: {id: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourceGroups/Molt-Sandbox/providers/Microsoft.Compute/virtualMachineScaleSets/Workers/virtualMachines/0, instance_id: '0', name: Workers_0, computer_name: Workers000000, zone: null}
  image: Node-1
  state: Succeeded
  node:
    uid: fda3f85c-8c74-47b6-8e09-661a9d619dc5
    marks: {}
- vmId: 9d07a386-0cb1-4725-a73d-2d6119a0fed8
  place: {id: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourceGroups/Molt-Sandbox/providers/Microsoft.Compute/virtualMachineScaleSets/Workers/virtualMachines/1, instance_id: '1', name: Workers_1, computer_name: Workers000001, zone: null}
  image: Node-1
  state: Succeeded
  node:
    uid: 183cf8a9-60d9-406f-a823-23ca87ac8e9b
    marks: {}
webPodsOn: [workers000000, workers000001, workers000001]
webBudget: {maxUnavailable: 1}
rollout:
  apiVersion: nodemolt.dev/v1
  kind: NodeRollout
  metadata:
    name: workers
    finalizers: [nodemolt.dev/unwind]
    annotations: {nodemolt.dev/aborted: '{"by":"operator","reason":"upgrade"}'}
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
    phase: Halted
    since: '2030-01-01T00:01:38Z'
    reason: Aborted
    message: 'Aborted by operator (upgrade). Point the pool at another image, or try again: nodemolt retry workers'
    targetImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
    currentImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1
    size: 2
    upToDate: 0
    stale: 2
    observedGeneration: 1
    lastCheckedTime: '2030-01-01T00:01:37Z'
    nodes: []
    conditions:
    - {type: UpToDate, status: 'False', reason: Aborted, message: 'Aborted by operator (upgrade). Point the pool at another image, or try again: nodemolt retry workers', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:18Z'}
    - {type: Progressing, status: 'False', reason: Aborted, message: 'Aborted by operator (upgrade). Point the pool at another image, or try again: nodemolt retry workers', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:01:38Z'}
    - {type: Degraded, status: 'True', reason: Aborted, message: 'Aborted by operator (upgrade). Point the pool at another image, or try again: nodemolt retry workers', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:01:08Z'}
    - {type: Stalled, status: 'True', reason: Aborted, message: 'Aborted by operator (upgrade). Point the pool at another image, or try again: nodemolt retry workers', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:01:38Z'}
    ledger:
      format: 2
      attempt:
        image: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
        since: '2030-01-01T00:00:18.228411Z'
        halt:
          kind: Aborted
          cause: {reason: Aborted, message: Aborted by operator (upgrade).}
      startedAt: '2030-01-01T00:00:18.228411Z'
      earlierImages: [/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1]
      quickestDelete: 2.2
leases:
- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata:
    name: pool-e37584de5ea3a447073b
    namespace: nodemolt-system
    annotations: {nodemolt.dev/pool: 'azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers', nodemolt.dev/next-run: ''}
  spec: {leaseDurationSeconds: 15}
messages: []
