package v1alpha1

import "encoding/json"

// Process says how a provider's process is run.
type Process struct {
	// Whether operations share one warm process. With false, each starts its own. Default: true.
	// +optional
	Shared *bool `json:"shared,omitempty"`
	// The age from which a process takes no more calls, such as 5m. Keep it below the
	// life of any credential that the provider makes when it starts. Default: 10m.
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,4}$`
	// +optional
	MaxAge string `json:"maxAge,omitempty"`
	// How much of the provider's own log goes to the operator's: off, error, warn, info, debug or trace. Default: off.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	LogLevel LogLevel `json:"logLevel,omitempty"`
}

// LogLevel is a level of a provider's log.
type LogLevel string

// LogOff is the default level.
const LogOff LogLevel = "off"

// UnmarshalJSON takes false for off, which is what YAML makes of that word. It keeps
// any other value as text, so that the LotaProvider's status can say what is wrong with it.
func (l *LogLevel) UnmarshalJSON(data []byte) error {
	if string(data) == "false" {
		*l = LogOff
	} else if json.Unmarshal(data, (*string)(l)) != nil {
		*l = LogLevel(data)
	}
	return nil
}
