time: '2030-01-01T00:02:09.371766Z'
cloud: azure
pool: {name: Workers, size: 2, image: Node-2}
etag: 4
operations: {}
vms:
- vmId: 9d07a386-0cb1-4725-a73d-2d6119a0fed8
  place: {id: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourceGroups/Molt-Sandbox/providers/Microsoft.Compute/virtualMachineScaleSets/Workers/virtualMachines/1, instance_id: '1', name: Workers_1, computer_name: Workers000001, zone: null}
  image: Node-1
  state: Succeeded
  node:
    uid: 183cf8a9-60d9-406f-a823-23ca87ac8e9b
    marks:
      labels: {nodemolt.dev/stale: 'true'}
      annotations: {nodemolt.dev/marks: '{"pool":"azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers","previous":{"label:nodemolt.dev/stale":null,"taint:nodemolt.dev/stale":null}}'}
      taints: {'nodemolt.dev/stale:PreferNoSchedule': 'true'}
- vmId: 10132b8e-f955-4b90-9666-71054964255e
  place: {id: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourceGroups/Molt-Sandbox/providers/Microsoft.Compute/virtualMachineScaleSets/Workers/virtualMachines/2, instance_id: '2', name: Workers_2, computer_name: Workers000002, zone: null}
  image: Node-2
  state: Succeeded
  node:
    uid: 8cce6bb9-17d4-400f-908b-e261cae29aae
    marks:
      annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: 'true', nodemolt.dev/marks: '{"pool":"azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers","previous":{"annotation:cluster-autoscaler.kubernetes.io/scale-down-disabled":null}}'}
webPodsOn: [workers000001, workers000001, workers000002]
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
    failureLimit: 3
    onFailure: rollback
    windows: []
    freezes: []
    controlPlane:
      etcd: {manage: true, secretName: nodemolt-etcd}
    drain:
      timeout: 6m
      onTimeout: wait
      loadBalancerDelay: 0s
      volumeTimeout: 5m
      localVolumes: block
      excludePods: []
  status:
    phase: Rolling
    since: '2030-01-01T00:00:17Z'
    reason: RollingBack
    message: 'Rolling back: ReplicaSet default/web has 2 Ready pods where it had 3 (web-lrkt7 not Ready) 30s after the drain of workers000000.'
    targetImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
    currentImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1
    size: 2
    upToDate: 1
    stale: 1
    observedGeneration: 1
    lastCheckedTime: '2030-01-01T00:02:08Z'
    nodes: []
    conditions:
    - {type: UpToDate, status: 'False', reason: RollingBack, message: 'Rolling back: ReplicaSet default/web has 2 Ready pods where it had 3 (web-lrkt7 not Ready) 30s after the drain of workers000000.', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:17Z'}
    - {type: Progressing, status: 'True', reason: RollingBack, message: 'Rolling back: ReplicaSet default/web has 2 Ready pods where it had 3 (web-lrkt7 not Ready) 30s after the drain of workers000000.', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:17Z'}
    - {type: Degraded, status: 'True', reason: WorkloadUnhealthy, message: ReplicaSet default/web has 2 Ready pods where it had 3 (web-lrkt7 not Ready) 30s after the drain of workers000000., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:02:09Z'}
    ledger:
      format: 1
      attempt:
        image: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
        since: '2030-01-01T00:00:17.680434Z'
        halt: {reason: WorkloadUnhealthy, message: ReplicaSet default/web has 2 Ready pods where it had 3 (web-lrkt7 not Ready) 30s after the drain of workers000000.}
      startedAt: '2030-01-01T00:00:17.680434Z'
      quickestDelete: 1.8
      unmet:
      - {namespace: default, apiVersion: apps/v1, name: web, ready: 3, newest: '2030-01-01T00:00:01Z'}
      rollback:
        bad: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
        good: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1
        cause: {reason: WorkloadUnhealthy, message: ReplicaSet default/web has 2 Ready pods where it had 3 (web-lrkt7 not Ready) 30s after the drain of workers000000.}
        resendAt: '2030-01-01T00:02:19.327809Z'
      rejected: [/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2]
leases:
- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata:
    name: pool-e37584de5ea3a447073b
    namespace: nodemolt-system
    annotations: {nodemolt.dev/pool: 'azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers', nodemolt.dev/next-run: ''}
  spec: {leaseDurationSeconds: 15, holderIdentity: 78a3bc6f77409df1fe7fdf6a0b72c248, renewTime: '2030-01-01T00:02:08.580215Z'}
messages:
- {queue: pool-steps, body: '{"cluster":"simulated","pool":"workers","token":"35209f63a3a21a8a9bb74549a6040b0a"}'}
