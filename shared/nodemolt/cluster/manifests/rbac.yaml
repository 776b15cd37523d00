# What every cluster needs. `nodemolt init` adds to these roles what its NodeRollouts need
# besides, by cluster/needs.py. No role is optional, so applying them again takes a right back.
apiVersion: v1
kind: Namespace
metadata: {name: nodemolt-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: nodemolt, namespace: nodemolt-system}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: nodemolt}
rules:
  - apiGroups: [nodemolt.dev]
    resources: [noderollouts]
    verbs: [list, get, watch, patch]  # patch: the finalizer
  - apiGroups: [nodemolt.dev]
    resources: [noderollouts/status]
    verbs: [update]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get]
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get, list]  # list: a local volume holds its node even when no pod uses it
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list]
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [get, list]  # list: one that is scaled to 0 may have data on a node
  - apiGroups: [""]
    resources: [services]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list]  # A handover must not take a pod out of one
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: nodemolt}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nodemolt}
subjects:
  - {kind: ServiceAccount, name: nodemolt, namespace: nodemolt-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: nodemolt, namespace: nodemolt-system}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, update]  # Each pool's history, and where its pods left data
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: nodemolt, namespace: nodemolt-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodemolt}
subjects:
  - {kind: ServiceAccount, name: nodemolt, namespace: nodemolt-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: nodemolt, namespace: kube-system}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kubeadm-config]
    verbs: [get]  # Workers must not run ahead of the control plane's version
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: nodemolt, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodemolt}
subjects:
  - {kind: ServiceAccount, name: nodemolt, namespace: nodemolt-system}
