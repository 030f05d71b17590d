package hetzner

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/provider"
	"github.com/ipctl/ipctl/internal/text"
)

const notTheAPI = "the answer is not from the Hetzner Cloud API; check HCLOUD_ENDPOINT, which must end in /v1"

// Codes that the SDK has no constant for, or one with another value.
const (
	codeAlreadyAssigned hcloud.ErrorCode = "floating_ip_assigned"
	codeTokenReadOnly   hcloud.ErrorCode = "token_readonly"
)

// failure is a request that did not succeed. Its reason holds nothing peculiar
// to that request, so that failures with one cause read the same.
type failure struct {
	// cause is a provider.Err* only when the answer proves that nothing changed.
	cause       error
	code        hcloud.ErrorCode
	reason, fix string
}

func (f *failure) Error() string {
	if f.fix == "" {
		return f.reason
	}
	return f.reason + "; " + f.fix
}

func (f *failure) Unwrap() error { return f.cause }

// explain turns an error of the SDK into a failure.
func (c *client) explain(response *hcloud.Response, err error) error {
	var f *failure
	var syntax *json.SyntaxError
	switch {
	case errors.As(err, &syntax):
		f = &failure{reason: notTheAPI}
	case response != nil && response.Response != nil && response.StatusCode >= http.StatusBadRequest:
		f = c.refusal(response.StatusCode, err)
	default:
		f = &failure{cause: err, reason: "no answer from the Hetzner API: " + networkCause(err).Error(), fix: "check DNS, the network and HCLOUD_ENDPOINT"}
	}
	f.reason = c.clean(f.reason)
	return f
}

func (c *client) refusal(status int, err error) *failure {
	var api hcloud.Error
	said := fmt.Sprintf("HTTP %d", status)
	if errors.As(err, &api) {
		said = describe(api)
	}
	f := &failure{code: api.Code, reason: "Hetzner answered: " + said}
	switch code := api.Code; {
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout:
		f.fix = "see status.hetzner.com"
	case status == http.StatusTooManyRequests:
		f.cause, f.fix = provider.ErrBusy, "wait: all tools in the project share this budget, which refills by one request a second"
	case status == http.StatusLocked && code != hcloud.ErrorCodeProtected,
		code == hcloud.ErrorCodeConflict, code == hcloud.ErrorCodeMaintenance, code == hcloud.ErrorCodeResourceUnavailable:
		f.cause = provider.ErrBusy
	case code == codeTokenReadOnly, code == hcloud.ErrorCodeForbidden:
		f.cause, f.fix = provider.ErrDenied, "changes need a token with the Read & Write permission in "+c.source
	case status == http.StatusUnauthorized:
		f.cause, f.reason = provider.ErrCredentials, fmt.Sprintf("Hetzner rejected the token of %s: %s", c.source, said)
		f.fix = "create a token in the Hetzner Console, under Security > API tokens, and set HCLOUD_TOKEN"
	case code == hcloud.ErrorCodeNotFound:
		f.cause = provider.ErrNotFound
	case code == hcloud.ErrorUnsupportedError:
		f.cause = provider.ErrUnsupported
	case code == "":
		f.cause, f.fix = provider.ErrRefused, "check HCLOUD_ENDPOINT and any proxy"
	default:
		f.cause = provider.ErrRefused
	}
	return f
}

// describe adds what the API says of each field, and leaves out the request's correlation ID.
func describe(e hcloud.Error) string {
	message := e.Message
	if details, ok := e.Details.(hcloud.ErrorDetailsInvalidInput); ok {
		for _, field := range details.Fields {
			message += ": " + strings.Join(field.Messages, ", ")
		}
	}
	return fmt.Sprintf("%s (%s)", message, e.Code)
}

// networkCause drops the URL and the local port, which differ between requests.
func networkCause(err error) error {
	if request := new(url.Error); errors.As(err, &request) {
		err = request.Err
	}
	if socket := new(net.OpError); errors.As(err, &socket) && socket.Op != "dial" {
		err = socket.Err
	}
	return err
}

// clean makes the cloud's text one line without the token, which a proxy may echo.
func (c *client) clean(s string) string {
	return text.Clean(strings.ReplaceAll(s, c.token, "[token]"))
}

func gapOf(subject inventory.Subject, err error) inventory.Gap {
	gap := inventory.Gap{Subject: subject, Reason: err.Error()}
	if f := new(failure); errors.As(err, &f) {
		gap.Reason, gap.Fix = f.reason, f.fix
		if errors.Is(f, provider.ErrNotFound) { // every project has every list
			gap.Fix = "check HCLOUD_ENDPOINT, which must end in /v1"
		} else if errors.Is(f, provider.ErrDenied) {
			gap.Fix = "use a token with the Read permission"
		}
	}
	return gap
}
