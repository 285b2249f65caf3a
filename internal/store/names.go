package store

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/lota-operator/lota/internal/object"
)

const (
	recordsFolder = "records/"
	// asideFolder has the states that a cluster has had, and that the owner's versions have taken the place of.
	asideFolder = "set-aside/"
	runsFolder  = "runs/"
)

// joinName returns the name of a numbered file. The numbers sort as text.
func joinName(folder string, number uint64) string { return fmt.Sprintf("%s%010d.age", folder, number) }

// splitName undoes joinName. The number is 0 for a file that is not LOTA's.
func splitName(name string) (folder string, number uint64) {
	folder, file := path.Split(name)
	if number, _ = strconv.ParseUint(strings.TrimSuffix(file, ".age"), 10, 64); joinName(folder, number) != name {
		return folder, 0
	}
	return folder, number
}

// folderOf returns the folder of an object, under one of the top ones.
func folderOf(top string, key object.Key) string {
	return top + key.Namespace + "/" + key.Kind + "." + key.Group + "/" + key.Name + "/"
}

// objectOf undoes folderOf, for recordsFolder.
func objectOf(folder string) (key object.Key, found bool) {
	parts := strings.Split(strings.TrimPrefix(folder, recordsFolder), "/")
	if len(parts) != 4 {
		return key, false
	}
	key.Namespace, key.Name = parts[0], parts[2]
	key.Kind, key.Group, found = strings.Cut(parts[1], ".")
	return key, found
}
