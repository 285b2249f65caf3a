//go:build aws

package engines

import (
	"strings"
	"testing"
)

func aws(service, action string, parameters ...string) func(*twin) {
	return func(w *twin) {
		var filled []string
		for _, parameter := range parameters {
			filled = append(filled, strings.ReplaceAll(w.expand(parameter), "=ID", "="+inState("id")(w)))
		}
		_, err := moto(w.t).Call(w.t.Context(), service, action, filled...)
		check(w.t, err)
	}
}

func ssm(action, body string) func(*twin) {
	return func(w *twin) {
		_, err := moto(w.t).CallSSM(w.t.Context(), action, w.expand(body))
		check(w.t, err)
	}
}

func trusting(service string) string {
	return quoted(`{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "` + service + `.amazonaws.com"}}]}`)
}

func ingress(port string) string {
	return `{"from_port": ` + port + `, "to_port": ` + port + `, "protocol": "tcp", "cidr_blocks": ["10.0.0.0/8"], "description": "",
		"ipv6_cidr_blocks": [], "prefix_list_ids": [], "security_groups": [], "self": false}`
}

func TestTheEnginesAgreeOnRandomHistoriesOnAWS(t *testing.T) {
	compareEngines(t, []scenario{
		{
			typeName: "aws_iam_role", edits: 3, importID: byName,
			choices: map[string][]string{
				"name": {`"NAME"`}, "assume_role_policy": {trusting("ec2"), trusting("lambda")}, "path": {`null`, `"/team/"`},
				"description": {`null`, `"one"`}, "max_session_duration": {`null`, `7200`}, "tags": tags,
			},
			ignorable: []string{"description", `tags["a.b"]`},
			drifts: []func(*twin){
				aws("iam", "TagRole", "RoleName=NAME", "Tags.member.1.Key=drifted", "Tags.member.1.Value=yes"), aws("iam", "DeleteRole", "RoleName=NAME"),
			},
		},
		{
			typeName: "aws_security_group", edits: 3, importID: inState("id"),
			choices: map[string][]string{
				"name": {`"NAME"`}, "description": {`null`, `"other"`}, "tags": tags,
				"ingress":  {`[]`, "[" + ingress("80") + "]", "[" + ingress("443") + "," + ingress("80") + "]"},
				"timeouts": {`null`, `{"delete": "20m"}`},
			},
			ignorable: []string{"ingress", "tags"},
			drifts: []func(*twin){
				aws("ec2", "CreateTags", "ResourceId.1=ID", "Tag.1.Key=drifted", "Tag.1.Value=yes"), aws("ec2", "DeleteSecurityGroup", "GroupId=ID"),
			},
		},
		{
			typeName: "aws_ssm_parameter", edits: 3, importID: byName,
			choices: map[string][]string{
				"name": {`"NAME"`}, "type": {`"SecureString"`}, "value": {`"one"`, `"${two}"`}, "description": {`null`, `"text"`}, "tags": tags,
			},
			ignorable: []string{"value"},
			drifts: []func(*twin){
				ssm("PutParameter", `{"Name": "NAME", "Type": "SecureString", "Value": "drifted", "Overwrite": true}`), ssm("DeleteParameter", `{"Name": "NAME"}`),
			},
		},
	})
}
