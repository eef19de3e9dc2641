- name: any host
  machine: {hostRef: null, hostSelector: {}}
- name: a selector with every operator
  machine:
    hostRef: null
    hostSelector:
      matchLabels: {example.com/rack: r1}
      matchExpressions:
        - {key: gpu, operator: Exists}
        - {key: slow, operator: DoesNotExist}
        - {key: site, operator: In, values: [east, west]}
        - {key: tier, operator: NotIn, values: [gold]}
- name: a selector that no host could match
  machine:
    hostSelector:
      matchLabels: {rack one: r1, site: east/west}
      matchExpressions:
        - {key: gpu, operator: Exists, values: ["yes"]}
        - {key: tier, operator: In}
  errors:
    spec.hostSelector.matchLabels[rack one]: is not a valid key
    spec.hostSelector.matchLabels[site]: is not a valid label value
    spec.hostSelector.matchExpressions[0].values: has no effect with Exists
    spec.hostSelector.matchExpressions[1].values: is required with In
- name: a host that is shared out with care
  host: {overcommit: {cpuPercent: 300, memoryPercent: 95}, maxMachines: 1, failureDomain: rack-1}
- name: limits that cannot be meant
  host: {overcommit: {cpuPercent: 4, memoryPercent: -1}, maxMachines: 0, failureDomain: rack 1}
  errors:
    spec.overcommit.memoryPercent: is out of range
    spec.maxMachines: set unschedulable to true
    spec.failureDomain: is not a valid label value
  warnings: {spec.overcommit.cpuPercent: 'did you mean "400"?'}
- name: a managed network
  cluster: {managedNetwork: {name: private, subnet: 10.42.0.0/24}}
- name: a managed network given by its gateway
  cluster: {managedNetwork: {name: private, subnet: 10.42.0.1/24}}
  errors: {spec.managedNetwork.subnet: 'did you mean "10.42.0.0/24"?'}
- name: a managed network on public addresses
  cluster: {managedNetwork: {name: a b, subnet: 203.0.113.0/24}}
  errors:
    spec.managedNetwork.name: a libvirt network
    spec.managedNetwork.subnet: is not private
- name: a managed network too large for DHCP
  cluster: {managedNetwork: {name: private, subnet: 10.0.0.0/8}}
  errors: {spec.managedNetwork.subnet: from /16 to /29}
- name: static addresses that the managed network cannot spare
  cluster: {managedNetwork: {name: private, subnet: 10.42.0.0/24}}
  machine:
    network:
      type: network
      name: private
      gateway: null
      addresses: [10.42.0.1/24, 10.43.0.5/24, 10.42.0.200/24, 10.42.0.5/24]
  errors:
    spec.network.addresses[0]: is the host's own address
    spec.network.addresses[1]: is outside the managed network 10.42.0.0/24
  warnings:
    spec.network.addresses[2]: choose one above 10.42.0.1 and below 10.42.0.128
