time: '2030-01-01T00:02:48.037121Z'
cloud: azure
pool: {name: Workers, size: 2, image: Node-1}
etag: 6
operations: {write: 513673f2-f8ef-480c-8b9e-22019c04ef80}
vms:
- vmId: 9d07a386-0cb1-4725-a73d-2d6119a0fed8
  place: {id: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourceGroups/Molt-Sandbox/providers/Microsoft.Compute/virtualMachineScaleSets/Workers/virtualMachines/1, instance_id: '1', name: Workers_1, computer_name: Workers000001, zone: null}
  image: Node-1
  state: Succeeded
  node:
    uid: 183cf8a9-60d9-406f-a823-23ca87ac8e9b
    marks: {}
- vmId: 10132b8e-f955-4b90-9666-71054964255e
  place: {id: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourceGroups/Molt-Sandbox/providers/Microsoft.Compute/virtualMachineScaleSets/Workers/virtualMachines/2, instance_id: '2', name: Workers_2, computer_name: Workers000002, zone: null}
  image: Node-2
  state: Succeeded
  node:
    uid: 8cce6bb9-17d4-400f-908b-e261cae29aae
    marks:
      labels: {nodemolt.dev/stale: 'true'}
      annotations: {ducklett-status: upgradeStarted, ducklett-upgrade-to-imageID: Node-1, ducklett-new-vm-count: '3', nodemolt.dev/marks: '{"pool":"azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers","previous":{"annotation:ducklett-new-vm-count":null,"annotation:ducklett-status":null,"annotation:ducklett-upgrade-to-imageID":null,"label:nodemolt.dev/stale":null,"taint:nodemolt.dev/stale":null}}'}
      taints: {'nodemolt.dev/stale:PreferNoSchedule': 'true'}
- vmId: c6ce20aa-301b-43e5-ac6e-8ced9e9b118f
  place: {id: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourceGroups/Molt-Sandbox/providers/Microsoft.Compute/virtualMachineScaleSets/Workers/virtualMachines/0, instance_id: '0', name: Workers_0, computer_name: Workers000000, zone: null}
  image: Node-1
  state: Creating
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
    reason: NoNode
    message: The new VM workers000000 has not registered a Node.
    targetImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1
    currentImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1
    size: 2
    upToDate: 1
    stale: 1
    observedGeneration: 1
    lastCheckedTime: '2030-01-01T00:02:10Z'
    nodes:
    - {name: workers000000, phase: Joining, since: '2030-01-01T00:02:11Z', reason: NoNode, message: The new VM workers000000 has not registered a Node.}
    - {name: workers000002, phase: upgradeStarted, since: '2030-01-01T00:02:10Z', reason: WaitingForSpare, message: 'workers000002 is next, because its image is not the pool''s.'}
    conditions:
    - {type: UpToDate, status: 'False', reason: NoNode, message: The new VM workers000000 has not registered a Node., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:17Z'}
    - {type: Progressing, status: 'True', reason: NoNode, message: The new VM workers000000 has not registered a Node., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:17Z'}
    - {type: Degraded, status: 'True', reason: RolledBack, message: 'Went back from /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2: ReplicaSet default/web has 2 Ready pods where it had 3 (web-lrkt7 not Ready) 30s after the drain of workers000000.', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:02:09Z'}
    ledger:
      format: 1
      attempt: {image: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1, since: '2030-01-01T00:02:10.123828Z'}
      startedAt: '2030-01-01T00:00:17.680434Z'
      extra: 1
      spares:
      - {uid: c6ce20aa-301b-43e5-ac6e-8ced9e9b118f, name: workers000000, providerId: 'azure:///subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers/virtualmachines/0', since: '2030-01-01T00:02:11.034154Z', hadModel: true}
      surgeOperation: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/providers/Microsoft.Compute/locations/eastus2/operations/513673f2-f8ef-480c-8b9e-22019c04ef80?api-version=2024-07-01&c=...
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
    annotations: {nodemolt.dev/pool: 'azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers', nodemolt.dev/next-run: 265b01b296d1ee81d9840f8119dcf116}
  spec: {leaseDurationSeconds: 15}
messages:
- {queue: pool-steps, body: '{"cluster":"simulated","pool":"workers","token":"265b01b296d1ee81d9840f8119dcf116"}'}
