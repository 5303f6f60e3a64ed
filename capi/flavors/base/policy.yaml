# Cluster API lets a cluster move between any two classes of the same kinds, and leaves
# the control-plane count to each cluster.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: billet
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [cluster.x-k8s.io]
        apiVersions: [v1beta2]
        operations: [CREATE, UPDATE]
        resources: [clusters]
  variables:
    - name: class
      expression: "'billet'"
    # An overlay sets this. With 0, any count will do.
    - name: controlPlaneCount
      expression: "0"
    # Later classes of a flavor add a version to its name, such as -v2.
    - name: pattern
      expression: "'^' + variables.class + '(-v?[0-9].*)?$'"
    - name: is
      expression: object.?spec.topology.classRef.name.orValue('').matches(variables.pattern)
    - name: was
      expression: oldObject != null && oldObject.?spec.topology.classRef.name.orValue('').matches(variables.pattern)
    - name: count
      expression: object.?spec.topology.controlPlane.replicas.orValue(0)
  validations:
    - expression: oldObject == null || variables.is == variables.was
      messageExpression: >-
        'spec.topology.classRef.name: a cluster keeps its flavor, so it cannot move to or from ' + variables.class
        + ', other than to a version of it such as ' + variables.class + '-v2'
    # A cluster from before the policy keeps its count, so that it can still be changed and deleted.
    - expression: >-
        !variables.is || variables.controlPlaneCount in [0, variables.count]
        || variables.was && variables.count == oldObject.?spec.topology.controlPlane.replicas.orValue(0)
      messageExpression: >-
        'spec.topology.controlPlane.replicas: must be ' + string(variables.controlPlaneCount) + ' in a cluster of ' + variables.class
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: billet
spec:
  policyName: billet
  validationActions: [Deny]
