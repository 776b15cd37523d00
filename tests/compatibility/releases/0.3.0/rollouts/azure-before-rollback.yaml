time: '2030-01-01T00:02:09.341983Z'
cloud: azure
pool: {name: Workers, size: 2, image: Node-2}
etag: 3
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
- vmId: 10132b8e-f955-4b90-9666-71054964255e
  place: {id: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourceGroups/Molt-Sandbox/providers/Microsoft.Compute/virtualMachineScaleSets/Workers/virtualMachines/2, instance_id: '2', name: Workers_2, computer_name: Workers000002, zone: null}
  image: Node-2
  state: Succeeded
  node:
    uid: 8cce6bb9-17d4-400f-908b-e261cae29aae
    marks: {}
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
    checks: []
    hooks: []
    failureLimit: 3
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
    message: 'Rolling back: ReplicaSet default/web has 2 Ready pods where it had 3 (web-fdlrk not Ready) 30s after the drain of workers000000.'
    targetImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
    currentImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1
    size: 2
    upToDate: 0
    stale: 2
    observedGeneration: 1
    lastCheckedTime: '2030-01-01T00:02:08Z'
    nodes:
    - {name: workers000002, phase: upgradeDrainReady, since: '2030-01-01T00:02:09Z', reason: Draining, message: Draining workers000002.}
    conditions:
    - {type: UpToDate, status: 'False', reason: RollingBack, message: 'Rolling back: ReplicaSet default/web has 2 Ready pods where it had 3 (web-fdlrk not Ready) 30s after the drain of workers000000.', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:18Z'}
    - {type: Progressing, status: 'True', reason: RollingBack, message: 'Rolling back: ReplicaSet default/web has 2 Ready pods where it had 3 (web-fdlrk not Ready) 30s after the drain of workers000000.', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:18Z'}
    - {type: Degraded, status: 'True', reason: WorkloadUnhealthy, message: ReplicaSet default/web has 2 Ready pods where it had 3 (web-fdlrk not Ready) 30s after the drain of workers000000., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:02:07Z'}
    - {type: Stalled, status: 'False', reason: RollingBack, message: 'Rolling back: ReplicaSet default/web has 2 Ready pods where it had 3 (web-fdlrk not Ready) 30s after the drain of workers000000.', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:02Z'}
    ledger:
      format: 2
      attempt:
        image: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
        since: '2030-01-01T00:00:18.228411Z'
        halt:
          cause: {reason: WorkloadUnhealthy, message: ReplicaSet default/web has 2 Ready pods where it had 3 (web-fdlrk not Ready) 30s after the drain of workers000000.}
          sickSince: '2030-01-01T00:02:07.936466Z'
      startedAt: '2030-01-01T00:00:18.228411Z'
      replacements:
      - old: {is: Chosen, uid: 10132b8e-f955-4b90-9666-71054964255e, name: workers000002, providerId: 'azure:///subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers/virtualmachines/2', since: '2030-01-01T00:02:09.072540Z', boot: 8cce6bb9-17d4-400f-908b-e261cae29aae/10132b8e-f955-4b90-9666-71054964255e/10132b8e-f955-4b90-9666-71054964255e, why: Surplus}
        new: {is: Withdrawn, joiningSince: '2030-01-01T00:00:19.170013Z', boot: 8cce6bb9-17d4-400f-908b-e261cae29aae/10132b8e-f955-4b90-9666-71054964255e/10132b8e-f955-4b90-9666-71054964255e}
      rollback:
        bad: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
        good: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1
        cause: {reason: WorkloadUnhealthy, message: ReplicaSet default/web has 2 Ready pods where it had 3 (web-fdlrk not Ready) 30s after the drain of workers000000.}
        intent: {is: Unanswered, at: '2030-01-01T00:02:09.072540Z'}
      rejected: [/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2]
      unmet:
      - {namespace: default, apiVersion: apps/v1, name: web, ready: 3, newest: '2030-01-01T00:00:01Z'}
      earlierImages: [/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1]
      surgeOperation: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/providers/Microsoft.Compute/locations/eastus2/operations/d6b688a6-11de-4da5-99ad-6a70ec9c3657?api-version=2024-11-01&c=...
leases:
- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata:
    name: pool-e37584de5ea3a447073b
    namespace: nodemolt-system
    annotations: {nodemolt.dev/pool: 'azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers', nodemolt.dev/next-run: ''}
  spec: {leaseDurationSeconds: 15, holderIdentity: 08b36101f1843438c53d9f3f0f147c91, renewTime: '2030-01-01T00:02:07.883539Z'}
messages:
- {queue: pool-steps, body: '{"cluster":"simulated","pool":"workers","token":"a95587233b1bf38ad593db0a51b7c7d3"}'}
