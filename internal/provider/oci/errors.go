package oci

import (
	"errors"
	"net"
	"net/http"

	"github.com/oracle/oci-go-sdk/v65/common"

	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/provider"
	"github.com/ipctl/ipctl/internal/text"
)

// permission is what a request needs, in the words of a policy statement.
type permission string

const (
	readInstances   permission = "read instances"
	readAttachments permission = "inspect vnic-attachments"
	readNetwork     permission = "read virtual-network-family"
	changePublicIPs permission = "manage public-ips and use private-ips, vnics and subnets"
)

// failure is a failed call, in words that name no region or URL.
type failure struct {
	// kind is a provider.Err*, or the cause where the outcome is open.
	kind        error
	reason, fix string
}

func (f *failure) Unwrap() error { return f.kind }

func (f *failure) Error() string {
	if f.fix == "" {
		return f.reason
	}
	return f.reason + "; " + f.fix
}

func classify(needs permission, err error) error {
	if err == nil {
		return nil
	}
	answer, ok := common.IsServiceError(err)
	if !ok {
		return &failure{kind: err, reason: "no usable answer from OCI: " + rootCause(err)}
	}
	status, code := answer.GetHTTPStatusCode(), text.Clean(answer.GetCode())
	f := &failure{reason: "OCI answered " + code + ": " + text.Clean(answer.GetMessage())}
	if code == "BadErrorResponse" { // the message is some proxy's whole page
		f.reason = "OCI's endpoint answered " + http.StatusText(status)
	}
	allow := "allow the credential to " + string(needs) + " in the compartment"
	switch {
	case status == http.StatusUnauthorized:
		return &failure{provider.ErrCredentials, "OCI rejected the credential (" + code + ")", "check the key and this machine's clock, or " + credentialsFix}
	case status == http.StatusForbidden:
		f.kind, f.fix = provider.ErrDenied, allow
	case status == http.StatusNotFound:
		return &failure{provider.ErrNotFound, "OCI answered NotAuthorizedOrNotFound to a request that needs " + string(needs), "if the object exists, " + allow}
	case status == http.StatusTooManyRequests, status == http.StatusPreconditionFailed, code == "IncorrectState", code == "LockConflict":
		f.kind = provider.ErrBusy
	case status/100 == 4 && status != http.StatusRequestTimeout:
		f.kind = provider.ErrRefused
	}
	return f
}

// asDenied reads OCI's "not authorized or not found" as the former, for an object known to exist.
func asDenied(err error) error {
	if f, ok := errors.AsType[*failure](err); ok && errors.Is(f, provider.ErrNotFound) {
		return &failure{provider.ErrDenied, f.reason, f.fix}
	}
	return err
}

// rootCause drops the layers of an error that name a host or a path.
func rootCause(err error) string {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return "DNS: " + dns.Err
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return text.Clean(err.Error())
}

// gapsOf gives each subject a gap for err, or none for no error.
func gapsOf(zone string, err error, subjects ...inventory.Subject) (gaps inventory.Gaps) {
	if err == nil {
		return nil
	}
	gap := inventory.Gap{Zone: zone, Reason: err.Error(), Fix: "try again; check the network and OCI_CLI_ENDPOINT"}
	if f, ok := errors.AsType[*failure](err); ok && f.fix != "" {
		gap.Reason, gap.Fix = f.reason, f.fix
	}
	for _, gap.Subject = range subjects {
		gaps = append(gaps, gap)
	}
	return gaps
}
