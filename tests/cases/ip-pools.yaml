- name: addresses of both families from pools, with routes in both
  machine:
    network:
      addresses: null
      gateway6: "2001:db8::1"
      addressesFromPools:
        - &pool {apiGroup: ipam.cluster.x-k8s.io, kind: InClusterIPPool, name: nodes}
        - {apiGroup: ipam.cluster.x-k8s.io, kind: GlobalInClusterIPPool, name: six}
- name: a pool written as an object's header
  machine:
    network: {addressesFromPools: [{apiGroup: ipam.cluster.x-k8s.io/v1alpha2, kind: in.cluster, name: Nodes}]}
  errors:
    spec.network.addressesFromPools[0].apiGroup: 'did you mean "ipam.cluster.x-k8s.io"?'
    spec.network.addressesFromPools[0].kind: is not a kind
    spec.network.addressesFromPools[0].name: 'did you mean "nodes"?'
- name: a pool with no group
  bySchema: true
  machine: {network: {addressesFromPools: [{kind: InClusterIPPool, name: nodes}]}}
  errors:
    spec.network.addressesFromPools[0].apiGroup: is required
- name: an endpoint from a pool
  cluster: {controlPlaneEndpoint: null, controlPlaneEndpointFromPool: *pool}
- name: an endpoint and a pool
  cluster: {controlPlaneEndpointFromPool: *pool}
  warnings: {spec.controlPlaneEndpointFromPool: claims nothing}
- name: an endpoint from a pool with an empty group
  cluster:
    controlPlaneEndpoint: null
    controlPlaneEndpointFromPool: {apiGroup: "", kind: InClusterIPPool, name: api}
  errors: {spec.controlPlaneEndpointFromPool.apiGroup: is not an API group}
