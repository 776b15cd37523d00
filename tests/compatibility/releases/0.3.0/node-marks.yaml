stale:
  labels:
    nodemolt.dev/stale: 'true'
  annotations:
    nodemolt.dev/marks: '{"pool":"azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers","previous":{"label:nodemolt.dev/stale":null}}'
upgradeReady:
  labels:
    nodemolt.dev/stale: 'true'
  annotations:
    nodemolt.dev/marks: '{"pool":"azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers","previous":{"annotation:ducklett-new-vm-count":null,"annotation:ducklett-status":null,"annotation:ducklett-upgrade-to-imageID":null,"label:nodemolt.dev/stale":null,"taint:nodemolt.dev/stale":null}}'
    ducklett-status: upgradeReady
    ducklett-upgrade-to-imageID: Node-2
    ducklett-new-vm-count: '3'
  taints:
    nodemolt.dev/stale:PreferNoSchedule: 'true'
upgradeStarted:
  labels:
    nodemolt.dev/stale: 'true'
  annotations:
    nodemolt.dev/marks: '{"pool":"azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers","previous":{"annotation:ducklett-new-vm-count":null,"annotation:ducklett-status":null,"annotation:ducklett-upgrade-to-imageID":null,"label:nodemolt.dev/stale":null,"taint:nodemolt.dev/stale":null}}'
    ducklett-status: upgradeStarted
    ducklett-upgrade-to-imageID: Node-2
    ducklett-new-vm-count: '3'
  taints:
    nodemolt.dev/stale:PreferNoSchedule: 'true'
spare:
  annotations:
    cluster-autoscaler.kubernetes.io/scale-down-disabled: 'true'
    nodemolt.dev/marks: '{"pool":"azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers","previous":{"annotation:cluster-autoscaler.kubernetes.io/scale-down-disabled":null}}'
upgradeDrainReady:
  labels:
    nodemolt.dev/stale: 'true'
    node.kubernetes.io/exclude-from-external-load-balancers: 'true'
  annotations:
    nodemolt.dev/marks: '{"pool":"azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers","previous":{"annotation:ducklett-drain-timestamp":null,"annotation:ducklett-new-vm-count":null,"annotation:ducklett-status":null,"annotation:ducklett-upgrade-to-imageID":null,"annotation:nodemolt.dev/drain":null,"cordon":null,"label:node.kubernetes.io/exclude-from-external-load-balancers":null,"label:nodemolt.dev/stale":null,"taint:DucklettUnschedable":null,"taint:nodemolt.dev/stale":null}}'
    ducklett-status: upgradeDrainReady
    ducklett-upgrade-to-imageID: Node-2
    ducklett-new-vm-count: '3'
    nodemolt.dev/drain: '{"progressAt":"2030-01-01T00:01:36.142148Z"}'
  taints:
    nodemolt.dev/stale:PreferNoSchedule: 'true'
    DucklettUnschedable:NoSchedule: '1893456096'
  spec:
    unschedulable: true
upgradeDrainStarted:
  labels:
    nodemolt.dev/stale: 'true'
    node.kubernetes.io/exclude-from-external-load-balancers: 'true'
  annotations:
    nodemolt.dev/marks: '{"pool":"azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers","previous":{"annotation:ducklett-drain-timestamp":null,"annotation:ducklett-new-vm-count":null,"annotation:ducklett-status":null,"annotation:ducklett-upgrade-to-imageID":null,"annotation:nodemolt.dev/drain":null,"cordon":null,"label:node.kubernetes.io/exclude-from-external-load-balancers":null,"label:nodemolt.dev/stale":null,"taint:DucklettUnschedable":null,"taint:nodemolt.dev/stale":null}}'
    ducklett-status: upgradeDrainStarted
    ducklett-upgrade-to-imageID: Node-2
    ducklett-new-vm-count: '3'
    nodemolt.dev/drain: '{"progressAt":"2030-01-01T00:01:41.443569Z","leastLeft":2,"startedAt":"2030-01-01T00:01:36.392994Z","leftSeenAt":"2030-01-01T00:01:36.392994Z","cause":{"reason":"Evicting","message":"Evicting default/web-dtw9d."},"waitsFor":"Pods"}'
    ducklett-drain-timestamp: '1893456101'
  taints:
    nodemolt.dev/stale:PreferNoSchedule: 'true'
    DucklettUnschedable:NoSchedule: '1893456096'
  spec:
    unschedulable: true
upgradeDeleteReady:
  labels:
    nodemolt.dev/stale: 'true'
    node.kubernetes.io/exclude-from-external-load-balancers: 'true'
  annotations:
    nodemolt.dev/marks: '{"pool":"azure:/subscriptions/5a4db0c5-0000-4000-8000-00000000c0de/resourcegroups/molt-sandbox/providers/microsoft.compute/virtualmachinescalesets/workers","previous":{"annotation:ducklett-drain-timestamp":null,"annotation:ducklett-new-vm-count":null,"annotation:ducklett-status":null,"annotation:ducklett-upgrade-to-imageID":null,"annotation:nodemolt.dev/drain":null,"cordon":null,"label:node.kubernetes.io/exclude-from-external-load-balancers":null,"label:nodemolt.dev/stale":null,"taint:DucklettUnschedable":null,"taint:nodemolt.dev/stale":null}}'
    ducklett-status: upgradeDeleteReady
    ducklett-upgrade-to-imageID: Node-2
    ducklett-new-vm-count: '3'
    nodemolt.dev/drain: '{"progressAt":"2030-01-01T00:01:42.598186Z","leastLeft":0,"startedAt":"2030-01-01T00:01:36.392994Z","leftSeenAt":"2030-01-01T00:01:36.392994Z"}'
    ducklett-drain-timestamp: '1893456101'
  taints:
    nodemolt.dev/stale:PreferNoSchedule: 'true'
    DucklettUnschedable:NoSchedule: '1893456096'
  spec:
    unschedulable: true
