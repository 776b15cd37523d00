time: '2030-01-01T00:01:35.018969Z'
cloud: azure
pool: {name: Workers, size: 1, image: Node-2}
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
      annotations: {nodemolt.dev/marks: '{"pool":"azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers","previous":{"label:nodemolt.dev/stale":null,"taint:nodemolt.dev/stale":null}}'}
      taints: {'nodemolt.dev/stale:PreferNoSchedule': 'true'}
- vmId: ad0b5adf-8f0d-46aa-98a5-7ae8efcc3226
  place: {id: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourceGroups/Molt-Sandbox/providers/Microsoft.Compute/virtualMachineScaleSets/Workers/virtualMachines/1, instance_id: '1', name: Workers_1, computer_name: Workers000001, zone: null}
  image: Node-2
  state: Succeeded
  node:
    uid: 9d84759f-346e-4c92-a7ff-ed048b4da40d
    marks:
      annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: 'true', nodemolt.dev/marks: '{"pool":"azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers","previous":{"annotation:cluster-autoscaler.kubernetes.io/scale-down-disabled":null}}'}
webPodsOn: [workers000000, workers000000, workers000000]
webBudget: {maxUnavailable: 0}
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
    recoveryTimeout: 10m
    gates: []
    failureLimit: 3
    onFailure: halt
    windows: []
    freezes: []
    controlPlane:
      etcd: {manage: true, secretName: nodemolt-etcd}
    drain:
      timeout: 1m
      onTimeout: wait
      loadBalancerDelay: 0s
      volumeTimeout: 5m
      localVolumes: block
      excludePods: []
  status:
    phase: Blocked
    since: '2030-01-01T00:01:34Z'
    reason: BudgetAllowsNone
    message: PodDisruptionBudget default/web needs 3 of 3 pods, so pod default/web-5m725 can never be evicted. Add a replica, or relax the budget.
    targetImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2
    currentImage: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-1
    size: 1
    upToDate: 0
    stale: 1
    observedGeneration: 1
    lastCheckedTime: '2030-01-01T00:01:34Z'
    nodes:
    - {name: workers000000, phase: Blocked, since: '2030-01-01T00:00:17Z', reason: BudgetAllowsNone, message: 'PodDisruptionBudget default/web needs 3 of 3 pods, so pod default/web-5m725 can never be evicted. Add a replica, or relax the budget.'}
    conditions:
    - {type: UpToDate, status: 'False', reason: BudgetAllowsNone, message: 'PodDisruptionBudget default/web needs 3 of 3 pods, so pod default/web-5m725 can never be evicted. Add a replica, or relax the budget.', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:17Z'}
    - {type: Progressing, status: 'False', reason: BudgetAllowsNone, message: 'PodDisruptionBudget default/web needs 3 of 3 pods, so pod default/web-5m725 can never be evicted. Add a replica, or relax the budget.', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:01:34Z'}
    - {type: Degraded, status: 'True', reason: BudgetAllowsNone, message: 'PodDisruptionBudget default/web needs 3 of 3 pods, so pod default/web-5m725 can never be evicted. Add a replica, or relax the budget.', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:17Z'}
    ledger:
      format: 1
      attempt: {image: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/images/node-2, since: '2030-01-01T00:00:17.400854Z'}
      startedAt: '2030-01-01T00:00:17.400854Z'
      extra: 1
      spares:
      - {uid: ad0b5adf-8f0d-46aa-98a5-7ae8efcc3226, name: workers000001, providerId: 'azure:///subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers/virtualmachines/1', since: '2030-01-01T00:00:18.736784Z', boot: 9d84759f-346e-4c92-a7ff-ed048b4da40d/ad0b5adf-8f0d-46aa-98a5-7ae8efcc3226/ad0b5adf-8f0d-46aa-98a5-7ae8efcc3226, hadModel: true, proven: true}
      surgeOperation: /subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/providers/Microsoft.Compute/locations/eastus2/operations/10132b8e-f955-4b90-9666-71054964255e?api-version=2024-07-01&c=...
leases:
- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata:
    name: pool-e37584de5ea3a447073b
    namespace: nodemolt-system
    annotations: {nodemolt.dev/pool: 'azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers', nodemolt.dev/next-run: be32216d67775447f63de99f73962f4b}
  spec: {leaseDurationSeconds: 15}
messages:
- {queue: pool-steps, body: '{"cluster":"simulated","pool":"workers","token":"be32216d67775447f63de99f73962f4b"}'}
