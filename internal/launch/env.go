package launch

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// basic are the operator's variables that every child sees.
var basic = []string{"PATH", "TZ"}

// online are those that a child sees if it may call the outside world.
var online = []string{
	// Proxies.
	"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "no_proxy", "all_proxy",
	// Certificate authorities.
	"SSL_CERT_FILE", "SSL_CERT_DIR", "AWS_CA_BUNDLE",
	// Workload identity.
	"AWS_ROLE_ARN", "AWS_ROLE_SESSION_NAME", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_STS_REGIONAL_ENDPOINTS",
	"AWS_REGION", "AWS_DEFAULT_REGION", "AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
	"AZURE_CLIENT_ID", "AZURE_TENANT_ID", "AZURE_FEDERATED_TOKEN_FILE", "AZURE_AUTHORITY_HOST",
	"GOOGLE_APPLICATION_CREDENTIALS", "GCE_METADATA_HOST", "GCE_METADATA_IP",
}

var reserved = regexp.MustCompile(`^(` + orderVariable + `|TMPDIR|CHECKPOINT_DISABLE|PLUGIN_.*|TOFU_.*|` +
	`TF_(CLI_.*|LOG.*|VAR_.*|PLUGIN_.*|DATA_DIR|INPUT|IN_AUTOMATION|WORKSPACE|ENCRYPTION|` +
	`REATTACH_PROVIDERS|APPEND_USER_AGENT|DISABLE_PLUGIN_TLS|SKIP_PROVIDER_VERIFY))$`)

// Reserved reports whether a variable steers the CLI or the plugin protocol, so
// that users must not set it.
func Reserved(name string) bool { return reserved.MatchString(name) }

func inherited(offline bool) map[string]string {
	env := map[string]string{
		"CHECKPOINT_DISABLE": "1",
		// The SDKs log at TRACE by default, which costs more than most calls do.
		"TF_LOG_SDK": "off", "TF_LOG_SDK_PROTO": "off", "TF_LOG_SDK_FRAMEWORK": "off", "TF_LOG_SDK_HELPER_SCHEMA": "off",
	}
	allowed := basic
	if !offline {
		allowed = slices.Concat(basic, online)
	}
	for _, name := range allowed {
		if value, ok := os.LookupEnv(name); ok {
			env[name] = value
		}
	}
	return env
}

// namedFiles returns the files that variables point at.
func namedFiles(env map[string]string) []string {
	files := filepath.SplitList(env["SSL_CERT_DIR"])
	for _, value := range env {
		if !filepath.IsAbs(value) {
			continue
		}
		if info, err := os.Stat(value); err != nil || !info.Mode().IsRegular() {
			continue
		}
		// The kubelet rotates a projected token by swapping ..data, so a rule on the file would go stale.
		if target, err := os.Readlink(value); err == nil && strings.HasPrefix(target, "..data/") {
			value = filepath.Dir(value)
		}
		files = append(files, value)
	}
	return files
}
