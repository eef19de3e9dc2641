- name: nothing reserved, and the shortest interval
  host: {reservedResources: {vcpus: 0, memoryMB: 0}, healthCheckIntervalSeconds: 30, virtualization: auto}
- name: firmware of the host's choice
  host: {firmwarePath: /opt/uefi/code.fd, nvramTemplatePath: /opt/uefi/vars.fd}
- name: a relative path and a parent folder
  host: {firmwarePath: code.fd, nvramTemplatePath: /opt/../vars.fd}
  errors: {spec.firmwarePath: is not an absolute path, spec.nvramTemplatePath: write the path in full}
- name: a folder and a line break
  host: {firmwarePath: /opt/uefi/, nvramTemplatePath: "/opt/vars.fd\n"}
  errors: {spec.firmwarePath: is a folder, spec.nvramTemplatePath: holds a control character}
- name: the firmware as its own variables
  host: {firmwarePath: /opt/code.fd, nvramTemplatePath: /opt/code.fd}
  errors: {spec.nvramTemplatePath: is the same file as firmwarePath}
- name: a negative reserve, and one in gigabytes
  host: {reservedResources: {vcpus: -1, memoryMB: 16}}
  errors: {spec.reservedResources.vcpus: -1 is out of range, spec.reservedResources.memoryMB: 'did you mean "16384"?'}
- name: health checks too often
  host: {healthCheckIntervalSeconds: 5}
  errors: {spec.healthCheckIntervalSeconds: write 30 to}
- name: variables without their firmware
  host: {nvramTemplatePath: /opt/vars.fd}
  warnings: {spec.nvramTemplatePath: has no effect without firmwarePath}
