package aws

import (
	"errors"
	"net"
	"net/http"
	"strings"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"

	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/provider"
	"github.com/ipctl/ipctl/internal/text"
)

// The error codes of EC2 that are acted on outside classify.
const (
	codeDryRun            = "DryRunOperation"
	codeAlreadyAssociated = "Resource.AlreadyAssociated"
	codeNoAssociation     = "InvalidAssociationID.NotFound"
)

// failure is a failed call, in words that name no region or URL.
type failure struct {
	// kind is a provider.Err*, or the cause where the outcome is open.
	kind              error
	code, reason, fix string
}

func (f *failure) Unwrap() error { return f.kind }

func (f *failure) Error() string {
	if f.fix == "" {
		return f.reason
	}
	return f.reason + "; " + f.fix
}

// classify turns the SDK's error from one action into a failure.
func classify(action string, err error) error {
	if err == nil {
		return nil
	}
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	answer, answered := errors.AsType[smithy.APIError](err)
	response, received := errors.AsType[*awshttp.ResponseError](err)
	if !answered || !received {
		return &failure{kind: err, reason: "no usable answer from EC2: " + rootCause(err)}
	}
	code, status := answer.ErrorCode(), response.HTTPStatusCode()
	message, _, _ := strings.Cut(answer.ErrorMessage(), " Encoded authorization failure message")
	f := &failure{kind: kindOf(code, status), code: code, reason: text.Clean("EC2 answered " + code + ": " + message)}
	switch {
	case errors.Is(f, provider.ErrCredentials):
		f.reason, f.fix = text.Clean("AWS rejected the credential ("+code+")"), credentialsFix
	case errors.Is(f, provider.ErrDenied) && code != "AuthFailure":
		f.reason, f.fix = "AWS denied ec2:"+action, "allow ec2:"+action+" in the credential's IAM policy"
		if strings.Contains(message, "explicit deny") {
			f.fix = "an explicit deny applies: look at service control policies and permissions boundaries too"
		}
	case code == "Gateway.NotAttached":
		f.fix = "attach an internet gateway to the VPC and route the node's subnet through it"
	}
	return f
}

// kindOf is nil where the request may have been carried out.
func kindOf(code string, status int) error {
	switch code {
	case "RequestLimitExceeded", "Throttling", "IncorrectInstanceState", "IncorrectState":
		return provider.ErrBusy
	case "RequestExpired", "ExpiredToken", "InvalidClientTokenId", "SignatureDoesNotMatch":
		return provider.ErrCredentials
	}
	switch {
	case status == http.StatusUnauthorized:
		return provider.ErrCredentials
	case status == http.StatusForbidden, code == "UnauthorizedOperation", code == "AuthFailure":
		return provider.ErrDenied // with status 400, AuthFailure is another service's address
	case status == http.StatusTooManyRequests:
		return provider.ErrBusy
	case status/100 != 4, status == http.StatusRequestTimeout:
		return nil
	case strings.HasSuffix(code, ".NotFound"), strings.HasSuffix(code, ".Malformed"):
		return provider.ErrNotFound
	}
	return provider.ErrRefused
}

// rootCause drops the layers of an error that name a host.
func rootCause(err error) string {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return "DNS: " + dns.Err
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return text.Clean(err.Error())
}

func codeOf(err error) string {
	if f, ok := errors.AsType[*failure](err); ok {
		return f.code
	}
	return ""
}

func gapOf(subject inventory.Subject, zone string, err error) inventory.Gap {
	gap := inventory.Gap{Subject: subject, Zone: zone, Reason: err.Error(), Fix: "try again; check the network and AWS_ENDPOINT_URL"}
	if f, ok := errors.AsType[*failure](err); ok && f.fix != "" {
		gap.Reason, gap.Fix = f.reason, f.fix
	}
	return gap
}
