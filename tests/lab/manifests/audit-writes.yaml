# Every write that caplv's accounts ask for, whether or not it changes anything, but for the Lease.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: None
    resources: [{group: coordination.k8s.io}]
  - level: Metadata
    userGroups: [system:serviceaccounts:caplv-system]
    verbs: [create, update, patch, delete, deletecollection]
