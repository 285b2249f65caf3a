apiVersion: aws.lota-operator.io/v1alpha1
kind: AwsVpc
metadata: {name: app}
spec: {provider: aws, cidr_block: 10.1.0.0/16, tags: {team: one}}
---
apiVersion: aws.lota-operator.io/v1alpha1
kind: AwsSubnet
metadata: {name: app}
spec:
  provider: aws
  cidr_block: 10.1.1.0/24
  valuesFrom: [{targetPath: vpc_id, resourceRef: {kind: AwsVpc, name: app, path: id}}]
---
apiVersion: aws.lota-operator.io/v1alpha1
kind: AwsSecurityGroup
metadata: {name: app}
spec:
  provider: aws
  name: app
  valuesFrom: [{targetPath: vpc_id, resourceRef: {kind: AwsVpc, name: app, path: id}}]
---
apiVersion: aws.lota-operator.io/v1alpha1
kind: AwsVpcSecurityGroupIngressRule
metadata: {name: app}
spec:
  provider: aws
  ip_protocol: tcp
  from_port: 443
  to_port: 443
  valuesFrom:
    - {targetPath: security_group_id, resourceRef: {kind: AwsSecurityGroup, name: app, path: id}}
    - {targetPath: cidr_ipv4, resourceRef: {kind: AwsSubnet, name: app, path: cidr_block}}
---
apiVersion: aws.lota-operator.io/v1alpha1
kind: AwsSsmParameter
metadata: {name: app}
spec:
  provider: aws
  name: /app/password
  type: SecureString
  valuesFrom: [{targetPath: value, secretKeyRef: {name: password, key: value}}]
---
apiVersion: aws.lota-operator.io/v1alpha1
kind: AwsIamRole
metadata: {name: app}
spec:
  provider: aws
  name: app
  assume_role_policy: |
    {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}}]}
---
apiVersion: aws.lota-operator.io/v1alpha1
kind: AwsIamPolicy
metadata: {name: app}
spec:
  provider: aws
  name: read-password
  valuesFrom:
    - {name: parameter, resourceRef: {kind: AwsSsmParameter, name: app, path: arn}}
    - targetPath: policy
      template: |
        {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "ssm:GetParameter", "Resource": {{ toJson .inputs.parameter }}}]}
---
apiVersion: aws.lota-operator.io/v1alpha1
kind: AwsIamRolePolicyAttachment
metadata: {name: app}
spec:
  provider: aws
  valuesFrom:
    - {targetPath: role, resourceRef: {kind: AwsIamRole, name: app, path: name}}
    - {targetPath: policy_arn, resourceRef: {kind: AwsIamPolicy, name: app, path: arn}}
