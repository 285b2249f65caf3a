package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"filippo.io/age"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Keys are those of a key file. The first one encrypts, and all of them decrypt.
type Keys struct {
	identities []age.Identity
	recipient  age.Recipient
}

// ErrWrongKey is the error for a file that none of the keys opens.
var ErrWrongKey = errors.New("it was encrypted for a key that the key file lacks")

// ReadKeys reads a file that age-keygen has written, or several of those in a row.
func ReadKeys(path string) (Keys, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Keys{}, err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil {
		return Keys{}, fmt.Errorf("%s: %w", path, err)
	}
	keys, err := ParseKeys(text)
	if err != nil {
		return Keys{}, fmt.Errorf("%s: %w", path, err)
	}
	return keys, nil
}

// ParseKeys is ReadKeys for the file's text. Its errors quote none of that.
func ParseKeys(text string) (keys Keys, err error) {
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		parsed, err := age.ParseIdentities(strings.NewReader(line))
		if err != nil {
			return Keys{}, fmt.Errorf("line %d is no secret key of age, which starts with AGE-SECRET-KEY-; age-keygen makes one", i+1)
		}
		keys.identities = append(keys.identities, parsed...)
	}
	if len(keys.identities) == 0 {
		return Keys{}, errors.New("it has no key; age-keygen makes one")
	}
	switch first := keys.identities[0].(type) {
	case *age.X25519Identity:
		keys.recipient = first.Recipient()
	case *age.HybridIdentity:
		keys.recipient = first.Recipient()
	}
	return keys, nil
}

// Encrypt returns a writer that encrypts to out. It must be closed.
func (k Keys) Encrypt(out io.Writer) (io.WriteCloser, error) { return age.Encrypt(out, k.recipient) }

// Decrypt returns what Encrypt was given. Damage shows as an error of reading that.
func (k Keys) Decrypt(in io.Reader) (io.Reader, error) {
	plain, err := age.Decrypt(in, k.identities...)
	if _, noKey := errors.AsType[*age.NoIdentityMatchError](err); noKey {
		return nil, ErrWrongKey
	}
	return plain, err
}

// Seal is Encrypt in memory.
func (k Keys) Seal(plain []byte) ([]byte, error) {
	var sealed bytes.Buffer
	writer, err := k.Encrypt(&sealed)
	if err != nil {
		return nil, err
	}
	_, err = writer.Write(plain)
	err = errors.Join(err, writer.Close())
	return sealed.Bytes(), err
}

// Open is Decrypt in memory.
func (k Keys) Open(sealed []byte) ([]byte, error) {
	plain, err := k.Decrypt(bytes.NewReader(sealed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(plain)
}
