# Every request of caplv's two accounts.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: Request
    users: [system:serviceaccount:caplv-system:caplv-controller]
    resources: [{group: ipam.cluster.x-k8s.io}]
  - level: Metadata
    userGroups: [system:serviceaccounts:caplv-system]
