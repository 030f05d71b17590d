package gcp

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"

	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/provider"
	"github.com/ipctl/ipctl/internal/text"
)

const retryFix = "try again; if it lasts, see https://status.cloud.google.com"

// A failure is an error in the words of a Gap.
type failure struct {
	// kind is a provider.Err*, or else the error that left the outcome open.
	kind        error
	reason, fix string
}

func (f *failure) Error() string {
	if f.fix == "" || f.fix == retryFix {
		return f.reason
	}
	return f.reason + "; " + f.fix
}

func (f *failure) Unwrap() error { return f.kind }

func (f *failure) gap(subject inventory.Subject, zone string) inventory.Gap {
	return inventory.Gap{Subject: subject, Zone: zone, Reason: f.reason, Fix: cmp.Or(f.fix, "check scope.project and scope.regions")}
}

func refused(format string, args ...any) error {
	return &failure{kind: provider.ErrRefused, reason: fmt.Sprintf(format, args...)}
}

func lacking(permissions ...string) *failure {
	list := strings.Join(permissions, ", ")
	return &failure{kind: provider.ErrDenied, reason: "permission denied: the credentials lack " + list, fix: "grant them a role with " + list}
}

// classify explains an error from the SDK.
func classify(err error) *failure {
	var (
		known  *failure
		answer *googleapi.Error
	)
	switch {
	case errors.As(err, &known):
		return known
	case !errors.As(err, &answer):
		return &failure{kind: err, reason: "no usable answer from Compute Engine: " + cause(err), fix: "check the network, any proxy and " + envCompute}
	case answer.Code >= http.StatusInternalServerError, answer.Code < http.StatusBadRequest, answer.Code == http.StatusRequestTimeout:
		return &failure{reason: fmt.Sprintf("Compute Engine answered %d %s", answer.Code, http.StatusText(answer.Code)), fix: retryFix}
	case len(answer.Errors) > 0:
		return refusal(answer.Code, answer.Errors[0].Reason, cmp.Or(answer.Message, answer.Errors[0].Message))
	}
	return refusal(answer.Code, "", answer.Message)
}

// outcome is the failure inside a finished operation, or nil: DONE does not mean success.
func outcome(op *compute.Operation) error {
	status := int(op.HttpErrorStatusCode)
	switch {
	case op.Error != nil && len(op.Error.Errors) > 0 && op.Error.Errors[0] != nil:
		return refusal(status, op.Error.Errors[0].Code, op.Error.Errors[0].Message)
	case op.Error != nil, status >= http.StatusBadRequest:
		return refusal(status, "", op.HttpErrorMessage)
	}
	return nil
}

// refusal sorts both HTTP reasons (resourceNotReady) and operation codes (RESOURCE_NOT_READY).
func refusal(status int, reason, message string) *failure {
	message = oneLine(cmp.Or(message, reason, fmt.Sprintf("Compute Engine answered %d %s", status, http.StatusText(status))))
	switch reason = strings.ToLower(strings.ReplaceAll(reason, "_", "")); {
	case status == http.StatusUnauthorized:
		return &failure{kind: provider.ErrCredentials, reason: "Google Cloud rejected the credentials", fix: loginFix}
	case status == http.StatusTooManyRequests, strings.HasSuffix(reason, "ratelimitexceeded"), reason == "resourceoperationrateexceeded":
		return &failure{kind: provider.ErrBusy, reason: "the project's Compute Engine rate quota is used up", fix: "it refills within a minute"}
	case strings.Contains(message, "constraints/"): // an organization policy, which shares 412 with a stale fingerprint
		return &failure{kind: provider.ErrRefused, reason: message, fix: "ask for an exception to that organization policy"}
	case reason == "resourcenotready", status == http.StatusPreconditionFailed:
		return &failure{kind: provider.ErrBusy, reason: message, fix: retryFix}
	case reason == "quotaexceeded":
		return &failure{kind: provider.ErrRefused, reason: message, fix: "raise that quota"}
	case status == http.StatusForbidden:
		return denial(reason, message)
	case status == http.StatusNotFound:
		return &failure{kind: provider.ErrNotFound, reason: message}
	}
	return &failure{kind: provider.ErrRefused, reason: message}
}

func denial(reason, message string) *failure {
	switch named := regexp.MustCompile(`'(compute\.\w+\.\w+)' permission for 'projects/([^/']+)`).FindStringSubmatch(message); {
	case named != nil:
		f := lacking(named[1])
		f.reason += " in the project " + named[2]
		return f
	case reason == "accessnotconfigured":
		return &failure{kind: provider.ErrDenied, reason: "the Compute Engine API is not enabled in the project", fix: "gcloud services enable compute.googleapis.com"}
	case reason == "insufficientpermissions":
		return &failure{kind: provider.ErrDenied, reason: "the access token lacks the compute scope", fix: "use Workload Identity, or give the node pool the cloud-platform scope"}
	}
	return &failure{kind: provider.ErrDenied, reason: "permission denied: " + message, fix: "check the roles of the credentials in this project"}
}

// cause leaves out the URL and the local port, so that one fault reads the same for every request.
func cause(err error) string {
	var (
		request *url.Error
		socket  *net.OpError
	)
	if errors.As(err, &socket) && socket.Op != "dial" {
		err = socket.Err
	} else if errors.As(err, &request) {
		err = request.Err
	}
	return oneLine(err.Error())
}

func oneLine(s string) string { return text.Clean(strings.Join(strings.Fields(s), " ")) }
