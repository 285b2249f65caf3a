package words

import (
	"strings"
	"testing"
)

func TestANameIsReadByItsWholeWords(t *testing.T) {
	for want, names := range map[string]string{
		"secret credential": "API_TOKEN PGPASSWORD AWS_SECRET_ACCESS_KEY GOOGLE_CREDENTIALS DD_APIKEY DB_PASS client_key clientSecret KEYCLOAK_PASSWORD gh_token2 GCLOUD_KEYFILE_JSON SNOWFLAKE_PASSCODE SSHPASS ENCRYPTIONKEY",
		"credential":        "username PGUSER KEYCLOAK_USER client_certificate sslrootcert",
		"secret address":    "TOKEN_URL KEY_VAULT_URI",
		"address":           "KEYCLOAK_URL KEYCLOAK_REALM PGHOST port region VAULT_ADDR endpoints.secretsmanager KEYSTONE_ENDPOINT",
		"tuning":            "connect_timeout max_connections sslmode expected_version",
		"":                  "MONKEY BYPASS_CACHE TOKENIZER superuser CERTAINTY KEYBOARD _ 1",
	} {
		for name := range strings.FieldsSeq(names) {
			var got []string
			for i, is := range []func(string) bool{NamesASecret, NamesACredential, NamesAnAddress, NamesTuning} {
				if is(name) {
					got = append(got, []string{"secret", "credential", "address", "tuning"}[i])
				}
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%s is read as %q, want %q", name, got, want)
			}
		}
	}
}
