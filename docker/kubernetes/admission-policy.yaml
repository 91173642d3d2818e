# Whoever may create any pod in a privileged namespace can be root on a node. This holds the platform's accounts to the
# pods that runs need. It needs Kubernetes 1.30 or later.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: diva-runs}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  matchConditions:
    - name: by-the-platform
      expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:diva-(worker|server)$')
  variables:
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([])
  validations:
    - message: A run's pod shares no namespace with its node.
      expression: >-
        !object.spec.?hostNetwork.orValue(false) && !object.spec.?hostPID.orValue(false) &&
        !object.spec.?hostIPC.orValue(false)
    - message: A run's pod mounts only a claim and empty folders.
      expression: object.spec.?volumes.orValue([]).all(v, has(v.persistentVolumeClaim) || has(v.emptyDir))
    - message: A run's pod takes nothing from a Secret, and opens no port.
      expression: >-
        variables.containers.all(c,
          !has(c.envFrom) && !has(c.ports) && c.?env.orValue([]).all(e, !has(e.valueFrom)))
    - message: A run's pod has no privilege but DAC_OVERRIDE and NET_ADMIN.
      expression: >-
        variables.containers.all(c,
          !c.?securityContext.?privileged.orValue(false) &&
          c.?securityContext.?capabilities.?drop.orValue([]) == ['ALL'] &&
          c.securityContext.capabilities.?add.orValue([]).all(name, name in ['DAC_OVERRIDE', 'NET_ADMIN']))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: diva-runs}
spec:
  policyName: diva-runs
  validationActions: [Deny]
