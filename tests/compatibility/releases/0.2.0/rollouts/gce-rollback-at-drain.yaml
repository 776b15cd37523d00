time: '2030-01-01T00:04:11.403367Z'
cloud: gce
pool: {name: workers, size: 2, image: Node-1}
etag: 6
operations: {}
vms:
- vmId: 9d07a386-0cb1-4725-a73d-2d6119a0fed8
  place: {id: 'gce://molt-sandbox/europe-west4-a/workers-q3ms', instance_id: workers-q3ms, name: workers-q3ms, computer_name: workers-q3ms, zone: europe-west4-a}
  image: Node-1
  state: Succeeded
  node:
    uid: 183cf8a9-60d9-406f-a823-23ca87ac8e9b
    marks: {}
- vmId: 9df3d5ab-d568-40ae-818a-ea9ad7195c91
  place: {id: 'gce://molt-sandbox/europe-west4-a/workers-pqy4tq', instance_id: workers-pqy4tq, name: workers-pqy4tq, computer_name: workers-pqy4tq, zone: europe-west4-a}
  image: Node-2
  state: Succeeded
  node:
    uid: 8cce6bb9-17d4-400f-908b-e261cae29aae
    marks:
      labels: {nodemolt.dev/stale: 'true', node.kubernetes.io/exclude-from-external-load-balancers: 'true'}
      annotations: {ducklett-status: upgradeDrainStarted, ducklett-upgrade-to-imageID: node-1, ducklett-new-vm-count: '3', nodemolt.dev/marks: '{"pool":"gce:projects/molt-sandbox/zones/europe-west4-a/instancegroupmanagers/workers","previous":{"annotation:ducklett-drain-timestamp":null,"annotation:ducklett-new-vm-count":null,"annotation:ducklett-status":null,"annotation:ducklett-upgrade-to-imageID":null,"annotation:nodemolt.dev/drain":null,"cordon":null,"label:node.kubernetes.io/exclude-from-external-load-balancers":null,"label:nodemolt.dev/stale":null,"taint:DucklettUnschedable":null,"taint:nodemolt.dev/stale":null}}', nodemolt.dev/drain: '{"progressAt":"2030-01-01T00:04:11.343896Z","leastLeft":2,"cause":{"reason":"Evicting","message":"Evicting default/web-fdlrk."}}', ducklett-drain-timestamp: '1893456251'}
      taints: {'nodemolt.dev/stale:PreferNoSchedule': 'true', 'DucklettUnschedable:NoSchedule': '1893456250'}
      spec: {unschedulable: true}
- vmId: 8f73a926-2cdc-49dd-b0b5-e4bfaa867554
  place: {id: 'gce://molt-sandbox/europe-west4-a/workers-b6urlo', instance_id: workers-b6urlo, name: workers-b6urlo, computer_name: workers-b6urlo, zone: europe-west4-a}
  image: Node-1
  state: Succeeded
  node:
    uid: 862c8b60-db4c-42c9-945a-1b3a0ac39b91
    marks:
      annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: 'true', nodemolt.dev/marks: '{"pool":"gce:projects/molt-sandbox/zones/europe-west4-a/instancegroupmanagers/workers","previous":{"annotation:cluster-autoscaler.kubernetes.io/scale-down-disabled":null}}'}
webPodsOn: [workers-q3ms, workers-q3ms]
webBudget: {maxUnavailable: 2}
rollout:
  apiVersion: nodemolt.dev/v1
  kind: NodeRollout
  metadata:
    name: workers
    finalizers: [nodemolt.dev/unwind]
  spec:
    pool:
      gce: {project: molt-sandbox, zone: europe-west4-a, name: workers}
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
    since: '2030-01-01T00:01:01Z'
    reason: Draining
    message: Draining workers-pqy4tq.
    targetImage: projects/molt-sandbox/global/instanceTemplates/node-1
    currentImage: projects/molt-sandbox/global/instanceTemplates/node-1
    size: 2
    upToDate: 1
    stale: 1
    observedGeneration: 1
    lastCheckedTime: '2030-01-01T00:04:10Z'
    nodes:
    - {name: workers-pqy4tq, phase: upgradeDrainReady, since: '2030-01-01T00:04:10Z', reason: Draining, message: Draining workers-pqy4tq.}
    conditions:
    - {type: UpToDate, status: 'False', reason: Draining, message: Draining workers-pqy4tq., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:01:01Z'}
    - {type: Progressing, status: 'True', reason: Draining, message: Draining workers-pqy4tq., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:01:01Z'}
    - {type: Degraded, status: 'True', reason: RolledBack, message: 'Went back from projects/molt-sandbox/global/instanceTemplates/node-2: ReplicaSet default/web has 2 Ready pods where it had 3 (web-fdlrk not Ready) 30s after the drain of workers-52qk.', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:02:52Z'}
    ledger:
      format: 1
      attempt:
        image: projects/molt-sandbox/global/instanceTemplates/node-1
        since: '2030-01-01T00:02:53.458945Z'
        recoveries:
        - uid: workers-pqy4tq
          name: workers-pqy4tq
          since: '2030-01-01T00:04:10.616639Z'
          zone: europe-west4-a
          workloads:
          - {namespace: default, apiVersion: apps/v1, name: web, ready: 3, newest: '2030-01-01T00:02:21Z'}
          newNode: workers-b6urlo
      startedAt: '2030-01-01T00:01:01.710854Z'
      extra: 1
      spares:
      - {uid: workers-b6urlo, name: workers-b6urlo, providerId: 'gce://molt-sandbox/europe-west4-a/workers-b6urlo', since: '2030-01-01T00:02:54.765306Z', boot: 862c8b60-db4c-42c9-945a-1b3a0ac39b91/8f73a926-2cdc-49dd-b0b5-e4bfaa867554/8f73a926-2cdc-49dd-b0b5-e4bfaa867554, hadModel: true, proven: true}
      victims:
      - {uid: workers-pqy4tq, name: workers-pqy4tq, providerId: 'gce://molt-sandbox/europe-west4-a/workers-pqy4tq', since: '2030-01-01T00:04:10.616639Z', boot: 8cce6bb9-17d4-400f-908b-e261cae29aae/9df3d5ab-d568-40ae-818a-ea9ad7195c91/9df3d5ab-d568-40ae-818a-ea9ad7195c91, why: Stale, zone: europe-west4-a, cordoned: true, spare: workers-b6urlo}
      quickestDelete: 1.5
      unmet:
      - {namespace: default, apiVersion: apps/v1, name: web, ready: 3, newest: '2030-01-01T00:00:01Z'}
      rollback:
        bad: projects/molt-sandbox/global/instanceTemplates/node-2
        good: projects/molt-sandbox/global/instanceTemplates/node-1
        cause: {reason: WorkloadUnhealthy, message: ReplicaSet default/web has 2 Ready pods where it had 3 (web-fdlrk not Ready) 30s after the drain of workers-52qk.}
        resendAt: '2030-01-01T00:03:02.592025Z'
      rejected: [projects/molt-sandbox/global/instanceTemplates/node-2]
leases:
- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata:
    name: pool-7de8f347a1fa31ef34b5
    namespace: nodemolt-system
    annotations: {nodemolt.dev/pool: 'gce:projects/molt-sandbox/zones/europe-west4-a/instancegroupmanagers/workers', nodemolt.dev/next-run: ''}
  spec: {leaseDurationSeconds: 15, holderIdentity: 28fd4906222e3f5c83c43f82e85b73c8, renewTime: '2030-01-01T00:04:07.834306Z'}
messages:
- {queue: pool-steps, body: '{"cluster":"simulated","pool":"workers","token":"651be022527f97f8316dadbd07d90eb2"}'}
- {queue: node-steps, body: '{"cluster":"simulated","pool":"workers","node":"workers-pqy4tq"}'}
