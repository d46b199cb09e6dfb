package kafka

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/braid-go/braid/ack"
)

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// isFatal reports whether only a restart, or a change of credentials, rights or
// configuration, can cure err.
func isFatal(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	return untrusted || notTLS || isAny(err, errDeleted,
		kerr.OffsetMetadataTooLarge, kerr.InvalidCommitOffsetSize,
		kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState,
		kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed,
		kerr.TransactionalIDAuthorizationFailed, kerr.InvalidTransactionTimeout,
		kerr.InvalidGroupID, kerr.InvalidSessionTimeout, kerr.InconsistentGroupProtocol, kerr.UnsupportedAssignor,
		kerr.FencedInstanceID, kerr.GroupMaxSizeReached, kerr.InvalidTopicException,
		kerr.UnsupportedVersion, kerr.UnsupportedCompressionType, kerr.UnsupportedForMessageFormat)
}

// isRefusal reports whether the broker rejected a batch for what is in it.
func isRefusal(err error) bool {
	return isAny(err, kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord,
		kerr.InvalidTimestamp, kerr.CorruptMessage, kerr.PolicyViolation)
}

// classify marks an error as one to wait out, unless waiting cannot help.
func classify(err error) error {
	if isFatal(err) || ack.IsPermanent(err) {
		return err
	}
	return ack.Unavailable(err)
}

func outOfRange(group string, at topicPartition, offset int64, detail error) error {
	return fmt.Errorf("offset %d of group %q is out of range for %v, so records may have been lost; "+
		"to go on, reset the group's offset, for example with kafka-consumer-groups.sh --reset-offsets: %w",
		offset, group, at, detail)
}

// isTransient reports whether err is known to pass by itself. It covers io.EOF,
// which from a source would say that it has ended.
func isTransient(err error) bool {
	_, network := errors.AsType[net.Error](err)
	return !isFatal(err) && (network || kerr.IsRetriable(err) || isAny(err, io.EOF, io.ErrUnexpectedEOF))
}
