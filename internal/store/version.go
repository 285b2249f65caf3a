package store

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/lota-operator/lota/internal/object"
)

// Version is one file of a record's folder: an encrypted tar archive. That, and its JSON, are a released format.
type Version struct {
	Object object.Key `json:"object"`
	Number uint64     `json:"number"`
	Time   time.Time  `json:"time"`
	// Cluster has written it, and Edits counts that one's changes to the record since the version before.
	Cluster string `json:"cluster"`
	Edits   int    `json:"edits,omitempty"`
	// Gone says that the record has been removed. All that follows is then nil.
	Gone bool `json:"gone,omitempty"`

	Envelope []byte `json:"-"`
	// State is nil if the version has only the Changes to the state of the one before.
	State   []byte `json:"-"`
	Changes []byte `json:"-"`
}

type member struct {
	name string
	data *[]byte
}

func (v *Version) members(about *[]byte) []member {
	return []member{{"version.json", about}, {"envelope.json", &v.Envelope}, {"tfstate.gz", &v.State}, {"changes.json.gz", &v.Changes}}
}

func (v Version) archive() []byte {
	about, _ := json.Marshal(v) // none of its fields can fail, nor can writing to memory
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, m := range v.members(&about) {
		if *m.data != nil {
			_ = writer.WriteHeader(&tar.Header{Name: m.name, Mode: 0o600, Size: int64(len(*m.data)), ModTime: v.Time.Truncate(time.Second)})
			_, _ = writer.Write(*m.data)
		}
	}
	_ = writer.Close()
	return archive.Bytes()
}

func fromArchive(archive []byte) (v Version, err error) {
	var about []byte
	for reader := tar.NewReader(bytes.NewReader(archive)); err == nil; {
		var header *tar.Header
		header, err = reader.Next()
		for _, m := range v.members(&about) {
			if err == nil && m.name == header.Name {
				*m.data, err = io.ReadAll(reader)
			}
		}
	}
	if !errors.Is(err, io.EOF) {
		return v, err
	}
	err = json.Unmarshal(about, &v)
	return v, err
}
