package gcp

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"

	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/provider"
	"github.com/ipctl/ipctl/internal/text"
)

const retryFix = "try again; if it lasts, see https://status.cloud.google.com"

func refused(format string, args ...any) error {
	return &provider.Failure{Kind: provider.ErrRefused, Reason: fmt.Sprintf(format, args...)}
}

func lacking(permissions ...string) *provider.Failure {
	list := strings.Join(permissions, ", ")
	return &provider.Failure{Kind: provider.ErrDenied, Reason: "permission denied: the credentials lack " + list, Fix: "grant them a role with " + list}
}

// classify explains an error from the SDK.
func classify(err error) *provider.Failure {
	var (
		known  *provider.Failure
		answer *googleapi.Error
	)
	switch {
	case errors.As(err, &known):
		return known
	case !errors.As(err, &answer):
		return &provider.Failure{Kind: err, Reason: "no usable answer from Compute Engine: " + provider.RootCause(err), Fix: "check the network, any proxy and " + envCompute}
	case answer.Code >= http.StatusInternalServerError, answer.Code < http.StatusBadRequest, answer.Code == http.StatusRequestTimeout:
		return &provider.Failure{Reason: fmt.Sprintf("Compute Engine answered %d %s", answer.Code, http.StatusText(answer.Code)), Fix: retryFix}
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
func refusal(status int, reason, message string) *provider.Failure {
	message = oneLine(cmp.Or(message, reason, fmt.Sprintf("Compute Engine answered %d %s", status, http.StatusText(status))))
	switch reason = strings.ToLower(strings.ReplaceAll(reason, "_", "")); {
	case status == http.StatusUnauthorized:
		return &provider.Failure{Kind: provider.ErrCredentials, Reason: "Google Cloud rejected the credentials", Fix: loginFix}
	case status == http.StatusTooManyRequests, strings.HasSuffix(reason, "ratelimitexceeded"), reason == "resourceoperationrateexceeded":
		return &provider.Failure{Kind: provider.ErrBusy, Reason: "the project's Compute Engine rate quota is used up", Fix: "it refills within a minute"}
	case strings.Contains(message, "constraints/"): // an organization policy, which shares 412 with a stale fingerprint
		return &provider.Failure{Kind: provider.ErrRefused, Reason: message, Fix: "ask for an exception to that organization policy"}
	case reason == "resourcenotready", status == http.StatusPreconditionFailed:
		return &provider.Failure{Kind: provider.ErrBusy, Reason: message, Fix: retryFix}
	case reason == "quotaexceeded":
		return &provider.Failure{Kind: provider.ErrRefused, Reason: message, Fix: "raise that quota"}
	case status == http.StatusForbidden:
		return denial(reason, message)
	case status == http.StatusNotFound:
		return &provider.Failure{Kind: provider.ErrNotFound, Reason: message}
	}
	return &provider.Failure{Kind: provider.ErrRefused, Reason: message}
}

func denial(reason, message string) *provider.Failure {
	switch named := regexp.MustCompile(`'(compute\.\w+\.\w+)' permission for 'projects/([^/']+)`).FindStringSubmatch(message); {
	case named != nil:
		f := lacking(named[1])
		f.Reason += " in the project " + named[2]
		return f
	case reason == "accessnotconfigured":
		return &provider.Failure{Kind: provider.ErrDenied, Reason: "the Compute Engine API is not enabled in the project", Fix: "gcloud services enable compute.googleapis.com"}
	case reason == "insufficientpermissions":
		return &provider.Failure{Kind: provider.ErrDenied, Reason: "the access token lacks the compute scope", Fix: "use Workload Identity, or give the node pool the cloud-platform scope"}
	}
	return &provider.Failure{Kind: provider.ErrDenied, Reason: "permission denied: " + message, Fix: "check the roles of the credentials in this project"}
}

func oneLine(s string) string { return text.Clean(strings.Join(strings.Fields(s), " ")) }

func gapOf(subject inventory.Subject, zone string, err error) inventory.Gap {
	return provider.GapOf(subject, zone, classify(err), "check scope.project and scope.regions")
}
