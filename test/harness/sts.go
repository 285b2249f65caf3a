package harness

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authenticationv1client "k8s.io/client-go/kubernetes/typed/authentication/v1"
)

// STSAudience is whom a token for AWS must be for.
const STSAudience = "sts.amazonaws.com"

// STS stands before a Moto, which reads no token. It lets a role be assumed only with one that the cluster vouches for.
type STS struct {
	*httptest.Server

	reviews authenticationv1client.TokenReviewInterface
	trusted func(account string) (user string)
	mu      sync.Mutex
	tokens  map[string][]string
	logins  int
}

// StartSTS starts one on 127.0.0.1. The roles of each account trust one user.
func (m *Moto) StartSTS(c *Cluster, trusted func(account string) (user string)) *STS {
	s := &STS{reviews: authenticationv1client.NewForConfigOrDie(c.Config).TokenReviews(), trusted: trusted, tokens: map[string][]string{}}
	moto := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: m.port.Address()})
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // moto refuses half of one
		form, _ := url.ParseQuery(string(body))
		if token := form.Get("WebIdentityToken"); form.Get("Action") == "AssumeRoleWithWebIdentity" && !s.admits(r, form.Get("RoleArn"), token) {
			// It quotes the token, which no status may then do.
			http.Error(w, fmt.Sprintf("<ErrorResponse><Error><Code>AccessDenied</Code><Message>The role does not trust %s</Message></Error></ErrorResponse>", token), http.StatusForbidden)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		moto.ServeHTTP(w, r)
	}))
	return s
}

func (s *STS) admits(r *http.Request, role, token string) bool {
	account, _, _ := strings.Cut(strings.TrimPrefix(role, "arn:aws:iam::"), ":")
	s.mu.Lock()
	if s.logins++; !slices.Contains(s.tokens[account], token) {
		s.tokens[account] = append(s.tokens[account], token)
	}
	s.mu.Unlock()
	review, err := s.reviews.Create(r.Context(), &authenticationv1.TokenReview{
		Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{STSAudience}},
	}, metav1.CreateOptions{})
	return err == nil && review.Status.Authenticated && review.Status.User.Username == s.trusted(account)
}

// Tokens returns those that have been shown for an account, each once.
func (s *STS) Tokens(account string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.tokens[account])
}

// Logins returns how often a token has been shown. A provider's process does that once, as it starts.
func (s *STS) Logins() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.logins
}
