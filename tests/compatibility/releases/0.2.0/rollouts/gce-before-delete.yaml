time: '2030-01-01T00:02:21.399046Z'
cloud: gce
pool: {name: workers, size: 2, image: Node-2}
etag: 3
operations: {}
vms:
- vmId: 60e493e5-3b3f-46ca-8842-7ace0976258d
  place: {id: 'gce://molt-sandbox/europe-west4-a/workers-52qk', instance_id: workers-52qk, name: workers-52qk, computer_name: workers-52qk, zone: europe-west4-a}
  image: Node-1
  state: Succeeded
  node:
    uid: fda3f85c-8c74-47b6-8e09-661a9d619dc5
    marks:
      labels: {nodemolt.dev/stale: 'true', node.kubernetes.io/exclude-from-external-load-balancers: 'true'}
      annotations: {ducklett-status: upgradeDeleteReady, ducklett-upgrade-to-imageID: node-2, ducklett-new-vm-count: '3', nodemolt.dev/marks: '{"pool":"gce:projects/molt-sandbox/zones/europe-west4-a/instancegroupmanagers/workers","previous":{"annotation:ducklett-drain-timestamp":null,"annotation:ducklett-new-vm-count":null,"annotation:ducklett-status":null,"annotation:ducklett-upgrade-to-imageID":null,"annotation:nodemolt.dev/drain":null,"cordon":null,"label:node.kubernetes.io/exclude-from-external-load-balancers":null,"label:nodemolt.dev/stale":null,"taint:DucklettUnschedable":null,"taint:nodemolt.dev/stale":null}}', nodemolt.dev/drain: '{"progressAt":"2030-01-01T00:02:21.097865Z","leastLeft":0}', ducklett-drain-timestamp: '1893456140'}
      taints: {'nodemolt.dev/stale:PreferNoSchedule': 'true', 'DucklettUnschedable:NoSchedule': '1893456139'}
      spec: {unschedulable: true}
- vmId: 9d07a386-0cb1-4725-a73d-2d6119a0fed8
  place: {id: 'gce://molt-sandbox/europe-west4-a/workers-q3ms', instance_id: workers-q3ms, name: workers-q3ms, computer_name: workers-q3ms, zone: europe-west4-a}
  image: Node-1
  state: Succeeded
  node:
    uid: 183cf8a9-60d9-406f-a823-23ca87ac8e9b
    marks:
      labels: {nodemolt.dev/stale: 'true'}
      annotations: {nodemolt.dev/marks: '{"pool":"gce:projects/molt-sandbox/zones/europe-west4-a/instancegroupmanagers/workers","previous":{"label:nodemolt.dev/stale":null,"taint:nodemolt.dev/stale":null}}'}
      taints: {'nodemolt.dev/stale:PreferNoSchedule': 'true'}
- vmId: 9df3d5ab-d568-40ae-818a-ea9ad7195c91
  place: {id: 'gce://molt-sandbox/europe-west4-a/workers-pqy4tq', instance_id: workers-pqy4tq, name: workers-pqy4tq, computer_name: workers-pqy4tq, zone: europe-west4-a}
  image: Node-2
  state: Succeeded
  node:
    uid: 8cce6bb9-17d4-400f-908b-e261cae29aae
    marks:
      annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: 'true', nodemolt.dev/marks: '{"pool":"gce:projects/molt-sandbox/zones/europe-west4-a/instancegroupmanagers/workers","previous":{"annotation:cluster-autoscaler.kubernetes.io/scale-down-disabled":null}}'}
webPodsOn: [workers-q3ms, workers-q3ms, workers-pqy4tq]
webBudget: {maxUnavailable: 1}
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
    recoveryTimeout: 10m
    gates: []
    failureLimit: 3
    onFailure: halt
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
    reason: Deleting
    message: Deleting the VM of workers-52qk.
    targetImage: projects/molt-sandbox/global/instanceTemplates/node-2
    currentImage: projects/molt-sandbox/global/instanceTemplates/node-1
    size: 2
    upToDate: 0
    stale: 2
    observedGeneration: 1
    lastCheckedTime: '2030-01-01T00:02:19Z'
    nodes:
    - {name: workers-52qk, phase: upgradeDeleteReady, since: '2030-01-01T00:02:21Z', reason: Deleting, message: Deleting the VM of workers-52qk.}
    conditions:
    - {type: UpToDate, status: 'False', reason: Deleting, message: Deleting the VM of workers-52qk., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:01:01Z'}
    - {type: Progressing, status: 'True', reason: Deleting, message: Deleting the VM of workers-52qk., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:01:01Z'}
    - {type: Degraded, status: 'False', reason: Healthy, message: Nothing is wrong., observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:02Z'}
    ledger:
      format: 1
      attempt:
        image: projects/molt-sandbox/global/instanceTemplates/node-2
        since: '2030-01-01T00:01:01.710854Z'
        recoveries:
        - uid: workers-52qk
          name: workers-52qk
          since: '2030-01-01T00:02:21.097865Z'
          zone: europe-west4-a
          workloads:
          - {namespace: default, apiVersion: apps/v1, name: web, ready: 3, newest: '2030-01-01T00:00:01Z'}
          evicted: true
          canary: true
          newNode: workers-pqy4tq
      startedAt: '2030-01-01T00:01:01.710854Z'
      extra: 1
      spares:
      - {uid: workers-pqy4tq, name: workers-pqy4tq, providerId: 'gce://molt-sandbox/europe-west4-a/workers-pqy4tq', since: '2030-01-01T00:01:03.090197Z', boot: 8cce6bb9-17d4-400f-908b-e261cae29aae/9df3d5ab-d568-40ae-818a-ea9ad7195c91/9df3d5ab-d568-40ae-818a-ea9ad7195c91, hadModel: true, proven: true}
      victims:
      - {uid: workers-52qk, name: workers-52qk, providerId: 'gce://molt-sandbox/europe-west4-a/workers-52qk', since: '2030-01-01T00:02:21.222466Z', boot: fda3f85c-8c74-47b6-8e09-661a9d619dc5/60e493e5-3b3f-46ca-8842-7ace0976258d/60e493e5-3b3f-46ca-8842-7ace0976258d, why: Stale, zone: europe-west4-a, cordoned: true, spare: workers-pqy4tq, resendAt: '2030-01-01T00:02:31.222466Z'}
      deleteUnanswered: '2030-01-01T00:02:21.222466Z'
leases:
- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata:
    name: pool-7de8f347a1fa31ef34b5
    namespace: nodemolt-system
    annotations: {nodemolt.dev/pool: 'gce:projects/molt-sandbox/zones/europe-west4-a/instancegroupmanagers/workers', nodemolt.dev/next-run: ''}
  spec: {leaseDurationSeconds: 15, holderIdentity: f11c6ba52c1e3ee9defae8e606923091, renewTime: '2030-01-01T00:02:20.215938Z'}
messages:
- {queue: pool-steps, body: '{"cluster":"simulated","pool":"workers","token":"88722c4d6a803b2fab7740fa589f92e7"}'}
- {queue: pool-steps, body: '{"cluster":"simulated","pool":"workers"}'}
