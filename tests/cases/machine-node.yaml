- name: labels and annotations of any domain
  machine:
    nodeLabels: {gpu: "true", k8s.ovn.org/egress-assignable: "", node-role.kubernetes.io/app: ""}
    nodeAnnotations: {example.com/note: "any text, at all: {}"}
- name: the roles of the control plane
  machine: {nodeLabels: {node-role.kubernetes.io/control-plane: "", node-role.kubernetes.io/master: ""}}
  errors:
    spec.nodeLabels[node-role.kubernetes.io/control-plane]: is the control plane's to set
    spec.nodeLabels[node-role.kubernetes.io/master]: is the control plane's to set
- name: the record of managed labels
  machine: {nodeAnnotations: {infrastructure.cluster.x-k8s.io/libvirt-managed-labels: a}}
  errors:
    spec.nodeAnnotations[infrastructure.cluster.x-k8s.io/libvirt-managed-labels]: is where caplv records
- name: the record of managed annotations
  machine: {nodeAnnotations: {infrastructure.cluster.x-k8s.io/libvirt-managed-annotations: a}}
  errors:
    spec.nodeAnnotations[infrastructure.cluster.x-k8s.io/libvirt-managed-annotations]: is where caplv records
- name: keys and values that no Node takes
  machine: {nodeLabels: {"a,b": c, rack: row 1}, nodeAnnotations: {-note: x}}
  errors:
    spec.nodeLabels[a,b]: is not a valid key
    spec.nodeLabels[rack]: is not a valid label value
    spec.nodeAnnotations[-note]: is not a valid key
