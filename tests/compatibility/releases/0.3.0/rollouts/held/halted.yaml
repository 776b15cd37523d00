time: '2030-01-01T00:02:13.878731Z'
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
    marks:
      labels: {nodemolt.dev/stale: 'true'}
      annotations: {nodemolt.dev/marks: '{"pool":"azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers","previous":{"label:nodemolt.dev/stale":null}}'}
- vmId: 9d07a386-0cb1-4725-a73d-2d6119a0fed8
  place: {id: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourceGroups/Molt-Sandbox/providers/Microsoft.Compute/virtualMachineScaleSets/Workers/virtualMachines/1, instance_id: '1', name: Workers_1, computer_name: Workers000001, zone: null}
  image: Node-1
  state: Succeeded
  node:
    uid: 183cf8a9-60d9-406f-a823-23ca87ac8e9b
    marks:
      labels: {nodemolt.dev/stale: 'true'}
      annotations: {nodemolt.dev/marks: '{"pool":"azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers","previous":{"label:nodemolt.dev/stale":null}}'}
webPodsOn: [workers000001, workers000001, workers000000]
webBudget: {maxUnavailable: 2}
rollout:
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
    recoveryTimeout: 30s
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
    since: '2030-01-01T00:02:13Z'
    reason: WorkloadUnhealthy
    message: 'ReplicaSet default/web has 2 Ready pods where it had 3 (web-fdlrk not Ready) 30s after the drain of workers000000. Point the pool at another image, or try again: nodemolt retry workers'
    targetImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
    currentImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1
    size: 2
    upToDate: 0
    stale: 2
    observedGeneration: 1
    lastCheckedTime: '2030-01-01T00:02:12Z'
    nodes: []
    conditions:
    - {type: UpToDate, status: 'False', reason: WorkloadUnhealthy, message: 'ReplicaSet default/web has 2 Ready pods where it had 3 (web-fdlrk not Ready) 30s after the drain of workers000000. Point the pool at another image, or try again: nodemolt retry workers', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:18Z'}
    - {type: Progressing, status: 'False', reason: WorkloadUnhealthy, message: 'ReplicaSet default/web has 2 Ready pods where it had 3 (web-fdlrk not Ready) 30s after the drain of workers000000. Point the pool at another image, or try again: nodemolt retry workers', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:02:13Z'}
    - {type: Degraded, status: 'True', reason: WorkloadUnhealthy, message: 'ReplicaSet default/web has 2 Ready pods where it had 3 (web-fdlrk not Ready) 30s after the drain of workers000000. Point the pool at another image, or try again: nodemolt retry workers', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:02:07Z'}
    - {type: Stalled, status: 'True', reason: WorkloadUnhealthy, message: 'ReplicaSet default/web has 2 Ready pods where it had 3 (web-fdlrk not Ready) 30s after the drain of workers000000. Point the pool at another image, or try again: nodemolt retry workers', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:02:13Z'}
    ledger:
      format: 2
      attempt:
        image: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
        since: '2030-01-01T00:00:18.228411Z'
        halt:
          cause: {reason: WorkloadUnhealthy, message: ReplicaSet default/web has 2 Ready pods where it had 3 (web-fdlrk not Ready) 30s after the drain of workers000000.}
          sickSince: '2030-01-01T00:02:07.936466Z'
      startedAt: '2030-01-01T00:00:18.228411Z'
      earlierImages: [/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1]
      quickestDelete: 1.8
leases:
- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata:
    name: pool-e37584de5ea3a447073b
    namespace: nodemolt-system
    annotations: {nodemolt.dev/pool: 'azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers', nodemolt.dev/next-run: ''}
  spec: {leaseDurationSeconds: 15}
messages:
- {queue: pool-steps, body: '{"cluster":"simulated","pool":"workers","retries":4}'}
